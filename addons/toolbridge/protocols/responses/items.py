"""Which output item an event is about.

Upstreams key their events by `item_id`, by `output_index`, by both or by neither, and some change either in mid-item.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from toolbridge.model.json import Json, maybe, need
from toolbridge.model.parts import Call, Citation, Reasoning, Search, Text
from toolbridge.model.text import GrowingText
from toolbridge.protocols.responses.markers import MarkerFilter


@dataclass(slots=True, eq=False)
class Item:
    """What is known of one output item."""

    type: str
    id: str | None = None
    index: int | None = None
    announced: bool = False  # its `added` event was seen
    done: bool = False
    part: Text | Reasoning | Call | Search | None = None
    said: GrowingText = field(default_factory=GrowingText)  # its text or arguments, as the upstream sent them
    snapshot: Json = field(default_factory=dict)  # the latest whole state

    # A message is one text, made of pieces: its content parts. So is reasoning, of its summaries.
    piece: int | None = None  # the index of the current one
    piece_start: int = 0  # where it begins in `said`
    piece_done: bool = False
    starts: dict[int | None, int] = field(default_factory=dict)  # where each piece begins, by its index
    part_start: int = 0  # where the open part begins, since text that comes after a close opens another
    cited: set[tuple[str, int, int]] = field(default_factory=set)  # the url and range of each citation so far
    citations: list[Citation] = field(default_factory=list)  # those that have yet to go out
    markers: MarkerFilter = field(default_factory=MarkerFilter)

    @property
    def is_finished(self) -> bool:
        """Whether the upstream has said that the item, or its latest piece, is done."""
        return self.done or self.piece_done

    def start_of(self, index: int | None) -> int:
        """Where a piece begins in the item's text. An unknown index means the current piece."""
        return self.starts.get(index, self.piece_start)

    def has_just_before(self, offset: int, text: str) -> bool:
        """Whether `text` is what the item said right before `offset`."""
        return 0 < len(text) <= offset and self.said.read(offset - len(text), offset) == text

    def take_citations(self) -> tuple[Citation, ...]:
        """The citations that have yet to go out, with offsets into the open part's text, which has no markers."""
        waiting = self.citations
        self.citations = []
        return tuple(Citation(url, title, self._place(start), self._place(end)) for url, title, start, end in waiting)

    def _place(self, offset: int) -> int:
        """Turn an offset into the item's text into one into the open part's."""
        within = min(max(offset, self.part_start), self.said.length)
        return self.markers.shift(within - self.part_start, self.part_start)

    def enter_piece(self, index: int | None) -> None:
        """Make `index` the current piece. A new one begins if the last is done or has another index."""
        if self.piece_done or (index is not None and self.piece is not None and index != self.piece):
            self.piece_start = self.said.length
            self.piece_done = False
        if index is not None:
            self.piece = index
            self.starts.setdefault(index, self.piece_start)


class Items:
    """The items of one reply, and the keys that each is known by."""

    def __init__(self) -> None:
        self.all: list[Item] = []
        self._by_id: dict[object, Item] = {}
        self._by_index: dict[object, Item] = {}
        self._latest: dict[str, Item] = {}

    def find(self, kind: str, item_id: str | None, index: int | None, announcing: bool = False) -> Item | None:
        """The item of this kind that the keys name: by id, else by index, else the latest. None means a new item.

        `announcing` says that the keys come from an `added` frame, which more likely begins an item than repeats one.
        """
        item = self._by_id.get(item_id)
        if item and item.type == kind:
            return item
        item = self._at_index(kind, item_id, index, announcing) or self._latest_of(kind, item_id, index, announcing)
        if item:
            self._learn_keys(item, item_id, index)
        return item

    def _at_index(self, kind: str, item_id: str | None, index: int | None, announcing: bool) -> Item | None:
        """The item at this index. It may have had another id, but only while it is still streaming."""
        item = self._by_index.get(index)
        if item is None or item.type != kind:
            return None
        if item_id and item.id and (item.done or announcing):
            return None
        return item

    def _latest_of(self, kind: str, item_id: str | None, index: int | None, announcing: bool) -> Item | None:
        """The latest item of this kind, if it is still streaming and no key tells it from the one that is sought."""
        item = self._latest.get(kind)
        if item is None or item.done or (announcing and item.announced):
            return None
        if (item_id and item.id) or (index is not None and item.index is not None):
            return None
        return item

    def add(self, kind: str, item_id: str | None, index: int | None) -> Item:
        item = Item(kind)
        self.all.append(item)
        self._latest[kind] = item
        self._learn_keys(item, item_id, index)
        return item

    def match(self, output: list[Json]) -> list[Item | None]:
        """The items that a final `output` repeats: by id, and else in order among those of their type."""
        by_id = [self._by_id.get(id_of(snapshot)) for snapshot in output]
        taken = set(by_id)
        others: defaultdict[str, deque[Item]] = defaultdict(deque)
        for other in self.all:
            if other not in taken:
                others[other.type].append(other)
        matched: list[Item | None] = []
        for item, snapshot in zip(by_id, output, strict=True):
            kind = need(snapshot, "type", str)
            if item and item.type == kind:
                matched.append(item)
            elif others[kind]:
                matched.append(others[kind].popleft())
            else:
                matched.append(None)
        return matched

    def _learn_keys(self, item: Item, item_id: str | None, index: int | None) -> None:
        """Give an item the keys that it lacks. Those that it has never change."""
        if item_id and item.id is None:
            item.id = item_id
            self._by_id[item_id] = item
        if index is not None and item.index is None:
            item.index = index
            self._by_index[index] = item


def id_of(snapshot: Json) -> str | None:
    """The id of an item. Some upstreams give a call none but its call id."""
    return maybe(snapshot, "id", str) or maybe(snapshot, "call_id", str)
