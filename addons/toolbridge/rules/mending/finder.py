"""Finding the calls that end a text, while the prose before them streams.

Text goes on at once until an opener of some format stands outside code. From there it is held, and read again as it
grows. It is released as soon as it is known not to be calls that reach to the end of the text.
"""

import re
from collections.abc import Sequence

from toolbridge.rules.mending.cursor import Cursor, NotACall, Undecided
from toolbridge.rules.mending.enclosures import Enclosures
from toolbridge.rules.mending.formats import FORMATS
from toolbridge.rules.mending.markup import WrittenCall, read_to_end

OPENERS = sorted({opener for form in FORMATS if not form.is_bare for opener in form.openers})
_BARE_OPENERS = tuple(opener for form in FORMATS if form.is_bare for opener in form.openers)
_OPENER = re.compile("|".join(map(re.escape, OPENERS)))
_FIRST_CHARACTER = re.compile(f"[{re.escape(''.join(sorted({opener[0] for opener in OPENERS})))}]")
_BEGINNINGS = {opener[:length] for opener in OPENERS for length in range(1, len(opener))}
_LONGEST_OPENER = max(map(len, OPENERS))

_ALWAYS_READ = 1024  # characters. More than this is read again only when it has doubled, which keeps the cost linear.
_MOST_FALSE_STARTS = 1000  # after which the rest of the text is prose


class CallFinder:
    """Is fed a reply's text, and tells its prose from the calls at its end."""

    def __init__(self, tool_names: Sequence[str]) -> None:
        self._tool_names = tool_names
        self._is_blank = True  # nothing but white space has been released
        self._held: list[str] = []
        self._held_length = 0
        self._next_reading = 0  # the length at which the held text is read again
        self._enclosures = Enclosures()
        self._unread: list[str] = []  # released text. `_enclosures` is shown it only if an opener follows.
        self._shown = 0  # how much of the held text it has been shown
        self._false_starts = 0

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @property
    def held_length(self) -> int:
        return self._held_length

    def feed(self, text: str) -> str:
        """Take the next piece of the text, and return what is now known to be prose."""
        is_plain = not _FIRST_CHARACTER.search(text) or not _may_hold_opener(text)
        if is_plain and not (self._held or self._is_blank):
            self._unread.append(text)
            return text
        self._held.append(text)
        self._held_length += len(text)
        if self._held_length < self._next_reading:
            return ""
        prose, _ = self._read(is_whole=False)
        return prose

    def finish(self) -> tuple[str, list[WrittenCall]]:
        """The text has ended. Returns the rest of its prose, and the calls that are in the text that is still held."""
        return self._read(is_whole=True)

    def release(self) -> str:
        """Give up the held text."""
        held = "".join(self._held)
        self._hold("")
        self._unread.append(held)
        self._is_blank = self._is_blank and not held.strip()
        return held

    def _read(self, is_whole: bool) -> tuple[str, list[WrittenCall]]:
        """Release the held text up to where calls begin, or may begin."""
        text = "".join(self._held)
        if not is_whole and self._may_become_bare_opener(text):
            return "", []
        self._shown = 0
        start, calls = self._find(text, is_whole)
        self._unread.append(text[self._shown : start])
        self._hold(text[start:])
        prose = text[:start]
        self._is_blank = self._is_blank and not prose.strip()
        return prose, calls

    def _find(self, text: str, is_whole: bool) -> tuple[int, list[WrittenCall]]:
        position = 0
        while self._false_starts < _MOST_FALSE_STARTS:
            start = self._next_opener(text, position)
            if start is None:
                break
            position = start + 1
            if self._is_enclosed(text, start):
                continue
            cursor = Cursor(text, start, is_whole)
            try:
                return start, read_to_end(cursor)
            except Undecided:
                return start, []
            except NotACall:
                self._false_starts += 1
                position = max(position, cursor.position)
        if is_whole:
            return len(text), []
        return _start_of_cut_opener(text, position), []

    def _next_opener(self, text: str, position: int) -> int | None:
        if position == 0 and self._is_blank:
            words = text.lstrip()
            if words.startswith(self._bare_openers(words)):
                return len(text) - len(words)
        opener = _OPENER.search(text, position)
        return opener.start() if opener else None

    def _may_become_bare_opener(self, text: str) -> bool:
        words = text.lstrip() if self._is_blank else ""
        return bool(words) and any(opener.startswith(words) for opener in self._bare_openers(words))

    def _bare_openers(self, first_words: str) -> tuple[str, ...]:
        """What a call with no markup begins with. A list in Python's syntax begins with the name of a tool."""
        if not first_words.startswith("["):
            return _BARE_OPENERS
        return (*_BARE_OPENERS, *(f"[{name}(" for name in self._tool_names))

    def _is_enclosed(self, text: str, position: int) -> bool:
        self._enclosures.read("".join(self._unread) + text[self._shown : position])
        self._unread, self._shown = [], position
        return self._enclosures.is_open

    def _hold(self, text: str) -> None:
        self._held = [text] if text else []
        self._held_length = len(text)
        self._next_reading = 2 * len(text) if len(text) > _ALWAYS_READ else 0


def _may_hold_opener(text: str) -> bool:
    return _OPENER.search(text) is not None or _start_of_cut_opener(text, 0) < len(text)


def _start_of_cut_opener(text: str, position: int) -> int:
    """Where the text ends in the beginning of an opener, or else its length."""
    for first in _FIRST_CHARACTER.finditer(text, max(position, len(text) - _LONGEST_OPENER)):
        if text[first.start() :] in _BEGINNINGS:
            return first.start()
    return len(text)
