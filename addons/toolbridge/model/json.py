"""JSON as clients and upstreams really write it, and typed access to it."""

import hashlib
import re
from decimal import Decimal
from typing import Any

import orjson
from jiter import from_json

type Json = dict[str, Any]

# Matches each escape that could hide a lone surrogate, so that group 1 is set only for a real one.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
# The same for escapes that a later delta may complete.
_UNFINISHED = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|((?:\\ud[89ab]..)?(?:\\(?:u\w{0,3})?)?\Z)", re.IGNORECASE)
_NOUNS = {str: "a string", int: "an integer", float: "a number", bool: "a boolean", list: "a list", dict: "an object"}


class Malformed(ValueError):
    """What a peer sent has the wrong form. The message is for that peer, and names the field.

    No other exception is blamed on a peer. So JSON from outside is read through `need` and its kin, which raise this.
    """


def loads(data: bytes) -> Any:
    """Parse with jiter, pydantic's parser, which keeps the integers past 64 bits that orjson would round.

    It refuses nesting past 200 levels. Lone surrogates, which Claude Code sends when it truncates text, become U+FFFD.
    """
    try:
        return from_json(data, allow_inf_nan=False)
    except ValueError as error:
        if "escape" not in str(error):
            raise Malformed(f"invalid JSON: {error}") from error
    mended = _mended(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    try:
        return from_json(mended, allow_inf_nan=False)
    except ValueError as error:
        raise Malformed(f"invalid JSON: {error}") from error


def loads_object(data: bytes) -> Json:
    """Parse a body that must be one JSON object."""
    body = loads(data)
    if not isinstance(body, dict):
        raise Malformed("the body must be a JSON object")
    return body


def _mended(text: str) -> str:
    """JSON text with each escape of a lone surrogate replaced by that of U+FFFD."""
    return _ESCAPE.sub(lambda match: r"\ufffd" if match[1] else match[0], text)


class SurrogateFilter:
    """Replaces lone surrogates in JSON text that arrives in pieces. An unfinished escape waits for the next piece."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str) -> str:
        text = self._held + text
        if "\\u" not in text and not text.endswith("\\"):
            self._held = ""
            return text
        self._held = next(match[1] for match in _UNFINISHED.finditer(text) if match[1] is not None)
        return _mended(text[: len(text) - len(self._held)])


def dumps(value: Any) -> bytes:
    """Compact JSON. orjson refuses decimals and integers past 64 bits, so a value with any takes a slower way."""
    try:
        return orjson.dumps(value)
    except TypeError:
        return orjson.dumps(_spell_numbers(value))


def _spell_numbers(value: Any) -> Any:
    """A copy of `value` in which each decimal and each large integer is ready-made JSON text."""
    match value:
        case dict():
            return {key: _spell_numbers(item) for key, item in value.items()}
        case list():
            return [_spell_numbers(item) for item in value]
        case Decimal():
            return orjson.Fragment(str(value))
        case int() if value.bit_length() >= 64:
            return orjson.Fragment(str(value))
    return value


def as_text(value: Any) -> str:
    """A value that should be a string, which some senders give as JSON or leave out."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return dumps(value).decode()


def as_object(text: str) -> Json | None:
    """The object that `text` spells in full, if it does."""
    try:
        value = loads(text.encode())
    except Malformed:
        return None
    return value if isinstance(value, dict) else None


def need[T](holder: Json, key: str, kind: type[T]) -> T:
    """A value of exactly this kind, so that `true` is no integer."""
    value = holder.get(key)
    if type(value) is not kind:
        raise Malformed(f"`{key}` must be {_NOUNS[kind]}")
    return value


def maybe[T](holder: Json, key: str, kind: type[T]) -> T | None:
    """Like `need`, but the value may be null or absent."""
    value = holder.get(key)
    if value is None or type(value) is kind:
        return value
    raise Malformed(f"`{key}` must be {_NOUNS[kind]}")


def number(holder: Json, key: str) -> float | None:
    """A number with or without a fraction, which may be null or absent."""
    value = holder.get(key)
    if type(value) is int:
        return value
    return maybe(holder, key, float)


def scalar(holder: Json, key: str) -> Any:
    """Anything but a list or an object. It suits an index that is only compared, however its sender spells it."""
    value = holder.get(key)
    if type(value) is list or type(value) is dict:
        raise Malformed(f"`{key}` must be a number or a string")
    return value


def objects(holder: Json, key: str) -> list[Json]:
    """A list of objects. An absent one is empty."""
    values = maybe(holder, key, list) or []
    for value in values:
        if type(value) is not dict:
            raise Malformed(f"each entry of `{key}` must be an object")
    return values


def strings(holder: Json, key: str) -> list[str]:
    """A list of strings. An absent one is empty."""
    values = maybe(holder, key, list) or []
    if not all(isinstance(value, str) for value in values):
        raise Malformed(f"each entry of `{key}` must be a string")
    return values


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {key: value for key, value in fields.items() if value is not None}


def without(holder: Json, *keys: str) -> Json:
    """A copy of an object that lacks these keys."""
    return {key: value for key, value in holder.items() if key not in keys}


def digest(*values: Any, length: int = 24) -> str:
    """A hash that is the same in every process."""
    return hashlib.sha256(dumps(values)).hexdigest()[:length]
