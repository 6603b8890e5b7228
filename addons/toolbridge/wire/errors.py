"""Reading any upstream's error."""

import re
from typing import Any

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import as_text

# An error inside a 200 has no status of its own, yet the status decides whether to retry or fall back.
_STATUSES = {
    400: "invalid_request_error invalid_request invalid_prompt invalid_image cyber_policy",
    401: "authentication_error invalid_api_key",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error model_not_found",
    413: "request_too_large",
    429: "rate_limit_error rate_limit_exceeded insufficient_quota usage_limit_reached usage_not_included",
    503: "server_is_overloaded slow_down",
    504: "timeout_error",
    529: "overloaded_error",
}
_STATUS_OF = {kind: status for status, kinds in _STATUSES.items() for kind in kinds.split()}
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|maximum (context|prompt) length|"
    r"exceeds? (the )?(available |model's )?context (window|size|limit)|exceeded model token limit|"
    r"longer than the model's context|input is too long|exceeds the maximum allowed length|"
    r"input token count.{0,40} exceeds|reduce the length of the messages",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"context length is (\d{1,9})")
_OUTPUT_ASKED = re.compile(r"is too large: (\d{1,9})|(\d{1,9}) in the completion")
_LONGEST_MESSAGE = 4000


def upstream_failure(body: Any, status: int = 0) -> Failure:
    """Vendors nest the error or leave it flat, and Gemini wraps it in a list."""
    whole = body[0] if isinstance(body, list) and body else body
    error = (whole.get("error") or whole) if isinstance(whole, dict) else whole
    fields = error if isinstance(error, dict) else {"message": error}
    message = fields.get("message") or fields.get("detail") or error or f"HTTP {status or 200} with no message"
    message = _shorten(as_text(message), _LONGEST_MESSAGE)

    labels = [fields.get(key) for key in ("code", "type", "status_code")]
    kinds = [label for label in labels if isinstance(label, str) and label != "error"]
    if not status:
        stated = (label for label in labels if isinstance(label, int) and 400 <= label < 600)
        status = next(stated, 0) or next((_STATUS_OF[kind] for kind in kinds if kind in _STATUS_OF), 0)
    window, asked = _WINDOW.search(message), _OUTPUT_ASKED.search(message)
    if window and asked and 2 * (output := int(asked[1] or asked[2])) > int(window[1]):
        message += " (toolbridge: set max_output_tokens on this route.)"
        if output >= int(window[1]):  # no compaction could make room for that
            return Failure(Code.upstream_error, message, status)
    if status != 429 and _OVERFLOW.search(" ".join([*kinds, message])):
        # Claude Code compacts on these words, and Codex on this code.
        worded = message if "prompt is too long" in message else f"prompt is too long: {message}"
        return Failure(Code.context_length_exceeded, worded, kind="context_length_exceeded")
    readable = fields.get("message") and isinstance(fields["message"], str)
    raw = body if isinstance(body, dict) and fields is body.get("error") and readable else None
    failure = Failure(Code.upstream_error, message, status, next(iter(kinds), None), raw=raw)
    if isinstance(wait := fields.get("resets_in_seconds"), int):
        failure.headers["retry-after"] = str(wait)
    return failure


def excerpt(data: bytes) -> str:
    return _shorten(data[:2000].decode(errors="replace"), 300)


def _shorten(text: str, length: int) -> str:
    """Cut between words, because half of an echoed key could not be redacted."""
    return text if len(text) <= length else text[:length].rpartition(" ")[0] + " …"
