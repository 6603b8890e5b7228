"""Reading JSON that a model or a server got slightly wrong.

Each slip that is mended here has one reading. Text that stops short is never completed.
"""

import re
from typing import Any

from jiter import from_json

from toolbridge.model.json import dumps

_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+\'"""
_UP_TO_BRACKET = re.compile(rf"""(?:[^"'{{}}\[\]()]++|{_STRING})*+""", re.DOTALL)
_TOKEN = re.compile(
    rf"""(?P<string>{_STRING})
      | (?P<unclosed>["'])
      | (?P<key>(?<!\w)[A-Za-z_]\w*+)\s*+[:=]
      | (?P<constant>\b(?:True|False|None)\b)
      | (?<=[^\s,\[{{])\s*+,(?=\s*+[}}\]])""",
    re.DOTALL | re.VERBOSE,
)
_DEEPEST = 200  # levels of nesting that the parser takes
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_ESCAPE = re.compile(r"\\(?:u[0-9A-Fa-f]{4}|.)", re.DOTALL)
_QUOTE_OR_ESCAPE = re.compile(r'\\.|"', re.DOTALL)
_REQUOTED = {"\\'": "'", '"': '\\"'}
_AMBIGUOUS_ESCAPES = ("\\\\", "\\/", "\\b", "\\f", "\\n", "\\r", "\\t", "\\'")


class Unreadable(ValueError):
    """The text has no reading as JSON, or more than one."""


def read_strictly(text: str) -> Any:
    """Parse JSON. A key that is given twice has two readings. A fraction is a Decimal, which keeps all its digits."""
    try:
        return from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True, float_mode="decimal")
    except (ValueError, ArithmeticError) as error:
        raise Unreadable from error


def read_leniently(text: str) -> Any:
    """Parse JSON that may have Python's quotes and constants, bare keys, trailing commas or unescaped strings."""
    try:
        return read_strictly(text)
    except Unreadable:
        _check_escapes(text)
        return read_strictly(_TOKEN.sub(_as_json, text))


def write(value: Any) -> str:
    """The JSON text of a value that was read here."""
    return dumps(value).decode()


def end_of_brackets(text: str, start: int) -> int | None:
    """Where the bracket at `start` is closed, or None if that is not found. Brackets in strings do not count."""
    depth, position = 0, start
    while position < len(text) and text[position] not in "\"'":  # a quote that is left over was never closed
        depth += 1 if text[position] in "{[(" else -1
        if depth <= 0:
            return position + 1
        if depth > _DEEPEST:
            break
        skipped = _UP_TO_BRACKET.match(text, position + 1)
        assert skipped  # it also matches nothing
        position = skipped.end()
    return None


def _as_json(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "string" if token[0].startswith("'"):
            return _double_quoted(token[0])
        case "string":
            return _escaped(token[0])
        case "key":
            return f'"{token["key"]}":'
        case "constant":
            return _CONSTANTS[token[0]]
    return ""  # a trailing comma


def _double_quoted(string: str) -> str:
    inside = _QUOTE_OR_ESCAPE.sub(lambda found: _REQUOTED.get(found[0], found[0]), string[1:-1])
    return f'"{inside}"'


def _check_escapes(text: str) -> None:
    r"""Refuse a text with an unclosed string, or in which one was raw and any has an escape that JSON knows.

    In `C:\dir\new` nothing tells whether `\n` is a line break or two characters. Nor does it in `C:\new`, if another
    string has shown that the model does not escape.
    """
    strings = []
    for token in _TOKEN.finditer(text):
        if token["unclosed"]:
            raise Unreadable
        if token["string"]:
            strings.append(token["string"])
    if not any(string.startswith('"') and _is_raw(string) for string in strings):
        return
    for string in strings:
        for escape in _ESCAPE.finditer(string):
            is_unicode = len(escape[0]) > 2
            if is_unicode or escape[0] in _AMBIGUOUS_ESCAPES:
                raise Unreadable


def _is_raw(string: str) -> bool:
    r"""Whether a string was written without escaping it, so that it has a real line break or something like `\d`."""
    try:
        read_strictly(string)
    except Unreadable:
        return True
    return False


def _escaped(string: str) -> str:
    return write(string[1:-1].replace('\\"', '"')) if _is_raw(string) else string
