"""Reading any upstream's error into a `Failure`.

Vendors agree on neither the shape of an error nor the meaning of its status. So the message and the codes are first
found wherever they are, and then looked up in wordings.toml, which says whose failure it is.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeGuard

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, Malformed, as_text, loads
from toolbridge.wire.delays import delay_in_error
from toolbridge.wire.wordings import means, number, rejections_in, status_for

_LONGEST_MESSAGE = 4000
_LONGEST_CODE = 200
_OWN_WORDS = 200  # characters. Further on, a message may be quoting the request, which must not move it to a fallback.
_FIELDS_OF_AN_ERROR = {"code", "message", "msg", "detail", "errors"}
_STATUS = re.compile(r"[45]\d\d")
_SHORT_WAIT = 60  # seconds. A quota that comes back sooner is only a rate limit.


@dataclass(slots=True)
class _Error:
    """What an error says, whatever its shape."""

    fields: Json
    message: str
    codes: list[str]  # the most specific first
    status: int  # the one that it states itself, or 0


def upstream_failure(body: Any, status: int = 0) -> Failure:
    """The failure that an error's body stands for. `status` is left out for an error that came inside a 200."""
    error = _read(body)
    _add_providers_error(error)
    message = _shorten(error.message or f"HTTP {status or 200} with no message", _LONGEST_MESSAGE)
    words = " ".join([*error.codes, message])
    status = status or error.status or status_for(error.codes)
    if status != 429 and _is_overflow(words):
        return _overflow(message)

    delay = delay_in_error(error.fields, message)
    kind = error.codes[0] if error.codes else None
    failure = Failure(
        Code.upstream_error, message, status, kind, upstream_body=_for_peer(body, error), retry_after=delay
    )
    _correct_scope(failure, words[:_OWN_WORDS])
    return failure


def holds_error(reply: Json) -> bool:
    """Whether a JSON reply or a frame is an error, although it came with the status 200."""
    return bool(reply.get("error")) or ("base_resp" in reply and _base_resp(reply) is not None)


def is_only_an_error(reply: Json) -> bool:
    """Whether a whole JSON reply is an error. Some have no `error`, and only the fields that would be inside it."""
    is_marked = "error" in (reply.get("type"), reply.get("object")) or reply.get("success") is False
    return holds_error(reply) or is_marked or (bool(reply) and reply.keys() <= _FIELDS_OF_AN_ERROR)


def excerpt(data: bytes) -> str:
    """The beginning of a body that is not JSON, for a message."""
    return _shorten(data[:2000].decode(errors="replace"), 300)


# Finding the message and the codes


def _read(body: Any) -> _Error:
    fields = _fields_of(body)
    message = fields.get("message") or fields.get("msg") or fields.get("detail") or fields
    labels = [fields.get(key) for key in ("code", "type", "status_code")]
    codes = [label for label in labels if isinstance(label, str) and label != "error" and len(label) <= _LONGEST_CODE]
    statuses = [int(label) for label in (*labels, fields.get("status")) if _is_status(label)]
    return _Error(fields, as_text(message) if message else "", codes, statuses[0] if statuses else 0)


def _is_status(label: object) -> TypeGuard[int | str]:
    return isinstance(label, int | str) and _STATUS.fullmatch(str(label)) is not None


def _fields_of(body: Any) -> Json:
    """The object that holds the message. Most vendors nest it under `error`, and Gemini wraps that in a list."""
    if isinstance(body, list) and body:
        body = body[0]
    match body:
        case {"error": str(heading), "message": str(message)} if heading and heading != message:
            return {**body, "message": f"{heading}: {message}"}
        case {"error": bool()}:
            return dict(body)
    if isinstance(body, dict):
        body = body.get("error") or _base_resp(body) or body
    if isinstance(body, dict):
        return body
    return {"message": body} if body else {}


def _base_resp(reply: Json) -> Json | None:
    """MiniMax's error, in the usual fields. Its good replies have a `base_resp` too, with the code 0."""
    match reply.get("base_resp"):
        case {"status_code": int(code), **rest} if code:
            return {"code": str(code), "message": rest.get("status_msg")}
    return None


def _add_providers_error(error: _Error) -> None:
    """Add the error that OpenRouter keeps in `metadata.raw`. Its own says only "Provider returned error"."""
    metadata = error.fields.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    if not raw:
        return
    if isinstance(raw, str):
        with suppress(Malformed):
            raw = loads(raw.encode(errors="replace"))
    inner = _read(raw)
    error.message = f"{error.message}: {inner.message}"
    error.codes += inner.codes
    error.status = error.status or inner.status


def _for_peer(body: Any, error: _Error) -> Json | None:
    """The body for a client of the upstream's own protocol, if it has the shape that such a client can read."""
    is_nested = isinstance(body, dict) and error.fields is body.get("error")
    own_message = error.fields.get("message")
    if not (is_nested and own_message and isinstance(own_message, str)):
        return None
    return {**body, "error": error.fields | {"message": error.message}}


def _shorten(text: str, length: int) -> str:
    """Cut between words, because half of an echoed key could not be redacted."""
    return text if len(text) <= length else text[:length].rpartition(" ")[0] + " …"


# Saying what it means


def _is_overflow(words: str) -> bool:
    """Whether compacting the conversation would help. It would not if the output limit alone fills the window."""
    for _, groups in rejections_in(words):
        if window := number(groups, "window"):
            return number(groups, "output") < window or number(groups, "prompt") >= window
    return means(words, "overflow")


def _overflow(message: str) -> Failure:
    """The failure for a prompt that is too long. Claude Code compacts on these words, and Codex on this code."""
    if "prompt is too long" not in message:
        message = f"prompt is too long: {message}"
    return Failure(Code.context_length_exceeded, message, kind="context_length_exceeded")


def _correct_scope(failure: Failure, words: str) -> None:
    """Say whose failure it is, where the words know better than the status."""
    if means(words, "policy"):
        failure.scope = "request"
        if failure.transient:
            failure.status = 400
    elif means(words, "out_of_credit"):
        failure.scope = "key"
        failure.lasting = failure.retry_after is None or failure.retry_after > _SHORT_WAIT
        if failure.status >= 500:
            failure.status = 402
    elif means(words, "bad_key"):
        failure.scope = "key"
    elif means(words, "unknown_model"):
        failure.scope, failure.lasting = "model", True
