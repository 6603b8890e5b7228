"""What the bridge has no translation for. In a history it becomes labelled text, and of a reply its words stay."""

import re
from collections.abc import Iterator

from toolbridge.model.json import Json, as_text, dumps, without
from toolbridge.model.parts import Call, Opaque, Text
from toolbridge.model.tools import ToolName

_LEFT_OUT = "(left out)"
_SECRET_KEY = re.compile(r"encrypted|signature|fingerprint|base64|b64")
_DATA_URL = re.compile(r"data:[^,\s]{0,200};base64,[A-Za-z0-9+/=_-]*")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]+={0,2}")
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]+")
_USUALLY_BINARY = ("data", "result", "file_data", "blob")
_SHORTEST_USUAL = 24  # characters of base64 under one of those keys. A shorter value may be a word.
_SHORTEST_OTHER = 256  # the same under any other key
_DEEPEST_INDENT = 8
_BOOKKEEPING = ("type", "cache_control", "internal_chat_message_metadata_passthrough")
_NOT_SPEECH = re.compile(r"(_call|_use|_output|_result)$|reasoning|thinking|compaction")


def unknown_content(value: Json) -> Opaque:
    """A block or a content part of a type that has no translation."""
    return as_labelled_text(f"content of type `{value.get('type')}`", value)


def as_labelled_text(what: str, value: Json) -> Opaque:
    return Opaque(what, value, stand_in=[labelled(what, value)], notice=f"history.{value.get('type') or 'message'}")


def unknown_call(call_id: str, call: Json) -> Call:
    """A call of an unknown type as a function's, so that its output can stay a tool's and not pass for the user's."""
    described = labelled(f"a call of type `{call.get('type')}`", call)
    return Call(call_id, ToolName(str(call.get("type"))), dumps({"call": described.text}).decode())


def labelled(what: str, value: Json) -> Text:
    """A label, and then each field on a line of its own. Strings are not escaped, so words stay as they were."""
    shown = without(value, *_BOOKKEEPING)
    return Text("\n".join([f"[{what[:1].upper()}{what[1:]}]", *_lines(shown, 0)]))


def words_for_user(item: Json) -> str:
    """The text of an unknown item in a reply, unless it is a tool's traffic, reasoning, or for another agent."""
    if _NOT_SPEECH.search(str(item.get("type"))) or item.get("recipient") not in (None, "user"):
        return ""
    said = item.get("text") or item.get("content") or item.get("message")
    pieces = [piece.get("text") for piece in said if isinstance(piece, dict)] if isinstance(said, list) else [said]
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _lines(holder: Json, depth: int) -> Iterator[str]:
    holds_bytes = holder.get("type") == "base64" or "format" in holder  # an image's source, or audio
    for key, value in holder.items():
        if _SECRET_KEY.search(key) or (holds_bytes and key == "data"):
            value = value and _LEFT_OUT
        yield from _field_lines(key, value, depth)


def _field_lines(key: str, value: object, depth: int) -> Iterator[str]:
    indent = "  " * min(depth, _DEEPEST_INDENT)
    if isinstance(value, dict):
        yield f"{indent}{key}:"
        yield from _lines(value, depth + 1)
    elif isinstance(value, list):
        yield f"{indent}{key}:"
        for number, entry in enumerate(value, 1):
            yield from _field_lines(str(number), entry, depth + 1)
    elif value is not None:
        yield f"{indent}{key}: {_readable(key, as_text(value))}"


def _readable(key: str, text: str) -> str:
    """`text` without its base64, which costs many tokens and tells the model nothing."""
    shortest = _SHORTEST_USUAL if key in _USUALLY_BINARY else _SHORTEST_OTHER
    if key != "text" and len(text) >= shortest and _BASE64.fullmatch(text):
        is_hash = len(text) < _SHORTEST_OTHER and _HEXADECIMAL.fullmatch(text)
        return text if is_hash else _LEFT_OUT
    return _DATA_URL.sub(_LEFT_OUT, text)
