"""Which output item an event is about.

Upstreams key their events by `item_id`, by `output_index`, by both or by neither, and some change either in mid-item.
"""

from dataclasses import dataclass, field

from toolbridge.model.json import Json, maybe, need
from toolbridge.model.parts import Call, Citation, Reasoning, Search, Text
from toolbridge.model.text import GrowingText
from toolbridge.protocols.responses.markers import MarkerFilter


@dataclass(slots=True, eq=False)
class Item:
    type: str
    id: str | None = None
    index: int | None = None
    announced: bool = False  # its `added` event was seen
    done: bool = False
    part: Text | Reasoning | Call | Search | None = None
    said: GrowingText = field(default_factory=GrowingText)  # its text or arguments, as the upstream sent them
    snapshot: Json = field(default_factory=dict)  # the latest whole state

    # A message is one text, made of pieces: its content parts. So is reasoning, of its summaries.
    piece: int | None = None
    piece_start: int = 0
    piece_done: bool = False
    starts: dict[int | None, int] = field(default_factory=dict)
    part_start: int = 0
    cited: set[tuple[str, int, int]] = field(default_factory=set)  # the url and range of each citation so far
    citations: list[Citation] = field(default_factory=list)  # those that have yet to go out
    markers: MarkerFilter = field(default_factory=MarkerFilter)

    def take_citations(self) -> tuple[Citation, ...]:
        """The citations that have yet to go out, with offsets into the open part's text, which has no markers."""
        waiting, self.citations = self.citations, []
        return tuple(Citation(url, title, self._place(start), self._place(end)) for url, title, start, end in waiting)

    def _place(self, offset: int) -> int:
        within = min(max(offset, self.part_start), self.said.length)
        return self.markers.shift(within - self.part_start, self.part_start)

    def enter_piece(self, index: int | None) -> None:
        if self.piece_done or (index is not None and self.piece is not None and index != self.piece):
            self.piece_start, self.piece_done = self.said.length, False
        if index is not None:
            self.piece = index
            self.starts.setdefault(index, self.piece_start)


class Items:
    def __init__(self) -> None:
        self.all: list[Item] = []
        self._by_id: dict[object, Item] = {}
        self._by_index: dict[object, Item] = {}
        self._latest: dict[str, Item] = {}

    def find(self, kind: str, item_id: str | None, index: int | None, announcing: bool = False) -> Item | None:
        item = self._by_id.get(item_id)
        if item and item.type == kind:
            return item
        item = self._by_index.get(index)
        if not item or item.type != kind or (item_id and item.id and (item.done or announcing)):
            item = self._latest.get(kind)
            if not item or item.done or (announcing and item.announced):
                return None
            if (item_id and item.id) or (index is not None and item.index is not None):
                return None
        return self._key(item, item_id, index)

    def add(self, kind: str, item_id: str | None, index: int | None) -> Item:
        self.all.append(item := Item(kind))
        self._latest[kind] = item
        return self._key(item, item_id, index)

    def match(self, output: list[Json]) -> list[Item | None]:
        """The items that a final `output` repeats: by id, and else in order among those of their type."""
        known = [self._by_id.get(maybe(raw, "id", str) or maybe(raw, "call_id", str)) for raw in output]
        taken = set(known)
        rest: dict[object, list[Item | None]] = {}
        for item in reversed(self.all):
            if item not in taken:
                rest.setdefault(item.type, []).append(item)
        return [
            item if item and item.type == raw.get("type") else (rest.get(need(raw, "type", str)) or [None]).pop()
            for item, raw in zip(known, output, strict=True)
        ]

    def _key(self, item: Item, item_id: str | None, index: int | None) -> Item:
        if item_id and item.id is None:
            item.id, self._by_id[item_id] = item_id, item
        if index is not None and item.index is None:
            item.index, self._by_index[index] = index, item
        return item
