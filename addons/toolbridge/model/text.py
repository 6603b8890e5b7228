"""Tools for text that arrives in deltas."""

from collections.abc import Iterable
from io import SEEK_END, StringIO


class GrowingText:
    """Text that grows at its end. Reading a range costs only that range, however often it is done."""

    def __init__(self) -> None:
        self.length = 0
        self._text = StringIO(newline="")

    def add(self, text: str) -> None:
        self.length += self._text.write(text)

    def read(self, start: int = 0, end: int | None = None) -> str:
        """The text from `start` up to `end`, or to its own end."""
        self._text.seek(start)
        text = self._text.read(None if end is None else end - start)
        self._text.seek(0, SEEK_END)
        return text

    def unsaid(self, snapshot: str, start: int = 0) -> str:
        """What a snapshot of the text from `start` adds to it. A shorter or contradicting one adds nothing."""
        known = self.length - start
        if len(snapshot) > known and snapshot.startswith(self.read(start)):
            return snapshot[known:]
        return ""


def unfinished(text: str, sequences: Iterable[str]) -> str:
    """The longest end of `text` that the next delta could complete to one of `sequences`."""
    longest = ""
    for sequence in sequences:
        start = text.find(sequence[0], max(0, len(text) - len(sequence) + 1))
        while start >= 0 and not sequence.startswith(text[start:]):
            start = text.find(sequence[0], start + 1)
        if start >= 0 and len(text) - start > len(longest):
            longest = text[start:]
    return longest


def printable(text: str) -> str:
    """Escape what could forge a log line or drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
