"""Which output item an event is about.

Upstreams key their events by `item_id`, by `output_index`, by both or by neither, and some change either in mid-item.
"""

from dataclasses import dataclass, field

from toolbridge.model.json import Json
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.protocols.responses.markers import MarkerFilter


@dataclass(slots=True, eq=False)
class Item:
    type: str
    id: str | None = None
    index: int | None = None
    announced: bool = False  # its `added` event was seen
    done: bool = False
    part: Text | Reasoning | Call | Search | None = None
    said: list[str] = field(default_factory=list)  # its text or arguments, as the upstream sent them
    length: int = 0
    snapshot: Json = field(default_factory=dict)  # the latest whole state

    # A message is one text, made of pieces: its content parts. So is reasoning, of its summaries.
    piece: int | None = None
    piece_start: int = 0
    piece_done: bool = False
    starts: dict[int | None, int] = field(default_factory=dict)
    part_start: int = 0
    citations: dict[tuple[str, int, int], str] = field(default_factory=dict)  # titles, by url and range
    cited: int = 0  # how many of them have gone out
    markers: MarkerFilter = field(default_factory=MarkerFilter)

    def text(self) -> str:
        self.said[:] = ["".join(self.said)]
        return self.said[0]

    def enter_piece(self, index: int | None) -> None:
        if self.piece_done or (index is not None and self.piece is not None and index != self.piece):
            self.piece_start, self.piece_done = self.length, False
        if index is not None:
            self.piece = index
            self.starts.setdefault(index, self.piece_start)

    def unsaid(self, snapshot: str, start: int = 0) -> str:
        """What a snapshot adds. If it is shorter than the deltas, or contradicts them, the deltas stand."""
        said = self.text()[start:]
        return snapshot[len(said) :] if snapshot.startswith(said) else ""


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
        known = [self._by_id.get(raw.get("id") or raw.get("call_id")) for raw in output]
        taken = set(known)
        rest: dict[object, list[Item | None]] = {}
        for item in reversed(self.all):
            if item not in taken:
                rest.setdefault(item.type, []).append(item)
        return [
            item if item and item.type == raw.get("type") else (rest.get(raw.get("type")) or [None]).pop()
            for item, raw in zip(known, output, strict=True)
        ]

    def _key(self, item: Item, item_id: str | None, index: int | None) -> Item:
        if item_id and item.id is None:
            item.id, self._by_id[item_id] = item_id, item
        if index is not None and item.index is None:
            item.index, self._by_index[index] = index, item
        return item
