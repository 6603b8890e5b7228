"""ChatGPT models sometimes write their private citation markers into the text.

A marker is U+E200, `cite` or `filecite`, one or more source ids or line ranges that each follow a U+E202, and U+E201.
Anything else between those characters may be words of the answer, and stays.
"""

import re
from bisect import bisect_left

OPENER, _CLOSER = "\ue200", "\ue201"
_LONGEST = 500
_MARKER = re.compile(rf"\ue200(?=[^\ue201]{{0,{_LONGEST}}}\ue201)(?:file)?cite(?:\ue202[A-Za-z0-9_-]+)+\ue201")


class MarkerFilter:
    """Strips markers from deltas, which may cut them anywhere, and remembers where they were."""

    def __init__(self) -> None:
        self.length = 0  # of all that was fed, markers included
        self._held = ""
        self._starts: list[int] = []  # of each marker, in the text as it was fed
        self._ends: list[int] = []
        self._removed: list[int] = [0]  # the characters that the first N markers took up, for each N

    def feed(self, text: str) -> str:
        self.length += len(text)
        if not self._held and OPENER not in text:
            return text
        text, self._held = self._held + text, ""
        offset = self.length - len(text)
        last = text.rfind(OPENER)
        if _CLOSER not in text[last:] and len(text) - last <= _LONGEST + 1:
            text, self._held = text[:last], text[last:]
        for marker in _MARKER.finditer(text):
            self._starts.append(offset + marker.start())
            self._ends.append(offset + marker.end())
            self._removed.append(self._removed[-1] + len(marker[0]))
        return _MARKER.sub("", text)

    def flush(self) -> str:
        """What was held back because it might have become a marker."""
        held, self._held = self._held, ""
        return held

    def shift(self, offset: int, start: int = 0) -> int:
        """Where an offset lands once the markers are gone. It counts from `start` in the text that was fed."""
        return self._landing(start + offset) - self._landing(start)

    def _landing(self, position: int) -> int:
        before = bisect_left(self._starts, position)
        if before:
            position = max(position, self._ends[before - 1])  # a position inside a marker goes with it
        return position - self._removed[before]
