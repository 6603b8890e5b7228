"""A history as a plain transcript, which can be cut anywhere. It is for one that is too long to summarise at once."""

from collections import deque
from collections.abc import Iterator

from toolbridge.model.json import dumps
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Compaction, Media, Opaque, Part, Result, Search, Text
from toolbridge.model.request import Request
from toolbridge.rules.pages.wording import fetch_history_text
from toolbridge.rules.search.wording import history_text
from toolbridge.rules.tokens import BYTES_PER_TOKEN, MEDIA_TOKENS


class Transcript:
    """All that a request's history says, to be taken from the front in pieces of any size."""

    def __init__(self, request: Request) -> None:
        """`request` has had its envelopes opened."""
        self._entries: deque[Text | Media | Compaction] = deque(_entries(request.instructions, "system"))
        for turn in request.turns:
            self._entries += _entries(turn.parts, turn.role)
        self._offset = 0  # the characters of the first entry that have been taken

    def __bool__(self) -> bool:
        return bool(self._entries)

    @property
    def size(self) -> int:
        """What is left, in characters."""
        return sum(map(_size, self._entries)) - self._offset

    def peek(self, size: int) -> list[Text | Media | Compaction]:
        """The next `size` characters. An image, or a provider's own compaction, is never cut."""
        piece: list[Text | Media | Compaction] = []
        offset = self._offset
        for entry in self._entries:
            if size <= 0:
                break
            if isinstance(entry, Text):
                entry = Text(entry.text[offset : offset + size])
            piece.append(entry)
            size, offset = size - _size(entry), 0
        return piece

    def take(self, piece: list[Text | Media | Compaction]) -> None:
        """Move past a piece that `peek` gave."""
        for taken in piece:
            self._offset += _size(taken)
            if self._offset >= _size(self._entries[0]):
                self._entries.popleft()
                self._offset = 0


def _entries(parts: list[Part], speaker: str) -> Iterator[Text | Media | Compaction]:
    for part in parts:
        match part:
            case Text() if part.text:
                yield Text(f"[{speaker}]\n{part.text}")
            case Call():
                yield Text(f"[call {part.id} of {part.tool}]\n{part.arguments}")
            case Result():
                yield from _entries(part.content, f"result of call {part.call_id}")
            case Search():
                yield Text(history_text(part))
            case Fetch():
                yield Text(fetch_history_text(part))
            case Media(url=""):
                yield Text(f"[{speaker}]\n[A stored {part.kind} was here.]")
            case Media():
                yield Media(part.kind, part.url, part.name, part.detail)
            case Compaction():
                yield part
            case Opaque(stand_in=list(stand_in)):
                yield from _entries(stand_in, speaker)
            case Opaque():
                yield Text(f"[{speaker}]\n{dumps(part.original).decode()}")


def _size(entry: Text | Media | Compaction) -> int:
    return len(entry.text) if isinstance(entry, Text) else MEDIA_TOKENS * BYTES_PER_TOKEN
