"""Arguments that a server sent more than once, and that have therefore been joined to their own copies."""

import re

from toolbridge.model.json import Json, as_object
from toolbridge.rules.mending.syntax import Unreadable, end_of_brackets, read_leniently, write

_SPACE = re.compile(r"\s*")
# A string or a brace, in JSON that is read backwards. An escaped quote then comes before an odd number of backslashes.
_BACKWARDS_TOKEN = re.compile(r'"(?:[^"]++|"(?=\\(?:\\\\)*+(?!\\)))*+"?|[{}]')
_MOST_COPIES = 100
_MOST_SNAPSHOTS = 10_000  # more, each longer than the last, would be past the size limit of a reply
_MOST_MISSING = 8  # the closing braces that a nested object is tried with
_STRIDE = 256  # characters that are compared at once


def one_copy(text: str) -> Json:
    """The object that `text` repeats. Raises Unreadable if it is not one object and its copies."""
    try:
        return _only_object(text)
    except Unreadable:
        return _last_snapshot(text)


def _only_object(text: str) -> Json:
    """Read whole objects in a row, which must all be the same, apart from any `{}`."""
    objects: list[Json] = []
    position = 0
    while position < len(text):
        end = end_of_brackets(text, position) if text[position] == "{" else None
        if end is None or len(objects) == _MOST_COPIES:
            raise Unreadable
        objects.append(read_leniently(text[position:end]))
        space = _SPACE.match(text, end)
        position = space.end() if space else end
    distinct = {write(each): each for each in objects if each}
    if len(distinct) > 1:
        raise Unreadable  # they may be two calls
    return next(iter(distinct.values()), {})


def _last_snapshot(text: str) -> Json:
    """Read fragments that each held all of the arguments so far: `{"a`, then `{"a": 1`, then `{"a": 1}`."""
    text = text.removeprefix("{}")
    if any(as_object(text + "}" * missing) is not None for missing in range(1, _MOST_MISSING + 1)):
        raise Unreadable  # it may as well be one nested object that was cut off
    start = _start_of_last_object(text)
    earlier, whole = text[:start], text[start:]
    if not _are_beginnings(earlier, whole):
        raise Unreadable
    arguments: Json = read_leniently(whole)
    return arguments


def _are_beginnings(text: str, whole: str) -> bool:
    """Whether `text` is nothing but beginnings of `whole`, one after another."""
    position = 0
    for _ in range(_MOST_SNAPSHOTS):
        end = position + _shared_length(text, position, whole)
        if end == len(text):
            return True
        position = text.rfind("{", position + 1, end + 1)  # where the next one starts
        if position < 0:
            break
    return False


def _start_of_last_object(text: str) -> int:
    if not text.endswith("}"):
        raise Unreadable
    depth = 0
    for token in _BACKWARDS_TOKEN.finditer(text[::-1]):
        if token[0] == "}":
            depth += 1
        elif token[0] == "{":
            depth -= 1
        if depth == 0:
            return len(text) - token.end()
    raise Unreadable


def _shared_length(text: str, start: int, whole: str) -> int:
    """How many characters from `start` on are the beginning of `whole`."""
    length = 0
    while True:
        ours = text[start + length : start + length + _STRIDE]
        theirs = whole[length : length + _STRIDE]
        if ours != theirs or len(ours) < _STRIDE:
            break
        length += _STRIDE
    for our, their in zip(ours, theirs, strict=False):
        if our != their:
            break
        length += 1
    return length
