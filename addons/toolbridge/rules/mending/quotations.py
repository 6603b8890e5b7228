"""Whether a call is quoted in the conversation, so that the model may only be repeating what it has read."""

import html
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from toolbridge.model.parts import Opaque, Part, Result, Text
from toolbridge.model.request import Request
from toolbridge.rules.mending.cursor import Cursor, NotACall
from toolbridge.rules.mending.finder import OPENERS
from toolbridge.rules.mending.markup import WrittenCall, read_calls

# What tools put before each line of a file that they show: its number, or the sign of a diff or a quotation.
_MARGIN = re.compile(r"^[ \t]*+(?:\d++[\t→:|-]|[+>-] ?)", re.MULTILINE)
_ESCAPE = re.compile(r'\\(["\'\\/nrt]|u[0-9a-fA-F]{4})')
_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
_MOST_ENCODINGS = 3  # a JSON file in a JSON result has two
_ANY_OPENER = re.compile("|".join([*map(re.escape, OPENERS), r'\{\s*"name"', r"\[[\w.-]++\(", r"to=functions\."]))
# What a hosted tool gave is part of the assistant's turn. For another upstream it becomes text under such a label.
_LABEL = re.compile(r"\[(?:Web search:|Web fetch:|Content of type `|An item of type `)")
_MOST_OPENERS = 1000  # in one text. Past them, only a quotation that is spelled the same is found.


def any_is_quoted(calls: list[WrittenCall], request: Request, is_same: Callable[[WrittenCall], bool]) -> bool:
    """Whether a user message or a tool result spells one of `calls`, or holds a call for which `is_same` is true."""
    spellings = {_squeezed_lines(call.source) for call in calls}
    for text in _texts_from_outside(request):
        for reading in _readings(text):
            if not _ANY_OPENER.search(reading):
                continue
            lines = _squeezed_lines(reading)
            if any(_spells(lines, spelling) for spelling in spellings) or any(map(is_same, _calls_in(reading))):
                return True
    return False


def _texts_from_outside(request: Request) -> Iterator[str]:
    for turn in request.turns:
        for part in turn.parts:
            if isinstance(part, Result | Opaque) or turn.role == "user":
                yield "\n".join(_words(part))
            elif isinstance(part, Text) and (label := _LABEL.search(part.text)):
                yield part.text[label.start() :]


def _words(part: Part) -> Iterator[str]:
    """The texts in a part. A peer's document or search result still has its own form, and holds them as stand-ins."""
    match part:
        case Text():
            yield part.text
        case Result(content=inside) | Opaque(stand_in=list(inside)):
            for piece in inside:
                yield from _words(piece)


def _readings(text: str) -> set[str]:
    """A text as it is, and as it was before a tool numbered its lines or put it into HTML or a JSON string."""
    readings = {text, html.unescape(text)} if "&lt;" in text else {text}
    for _ in range(_MOST_ENCODINGS):
        text = _ESCAPE.sub(_unescaped, text)
        readings.add(text)
    return readings | {_MARGIN.sub("", reading) for reading in readings if _ANY_OPENER.search(reading)}


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1].startswith("u"):
        return chr(int(escape[1][1:], 16)).encode(errors="replace").decode()
    return _CHARACTERS.get(escape[1], escape[1])


def _calls_in(text: str) -> Iterator[WrittenCall]:
    position = 0
    for _ in range(_MOST_OPENERS):
        opener = _ANY_OPENER.search(text, position)
        if opener is None:
            return
        cursor = Cursor(text, opener.start(), is_whole=True)
        with suppress(NotACall):
            yield from read_calls(cursor)
        position = max(cursor.position, opener.start() + 1)


def _spells(lines: tuple[str, ...], call: tuple[str, ...]) -> bool:
    """Whether a text holds a call, either whole or with any margin before each line, such as grep's `a.md:12:`."""
    if "".join(call) in "".join(lines):
        return True
    starts = (number for number, line in enumerate(lines) if line.endswith(call[0]))
    return any(_follows(lines, start, call) for start in islice(starts, _MOST_OPENERS))


def _follows(lines: tuple[str, ...], start: int, call: tuple[str, ...]) -> bool:
    """Whether the call's lines end the text's from `start` on. Its last need only be in one, as more may follow."""
    last = start + len(call) - 1
    if last >= len(lines) or call[-1] not in lines[last]:
        return False
    return all(lines[start + offset].endswith(call[offset]) for offset in range(len(call) - 1))


def _squeezed_lines(text: str) -> tuple[str, ...]:
    return tuple("".join(line.split()) for line in text.split("\n"))
