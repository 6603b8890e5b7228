"""Reads the prose of a Responses stream: its messages and its reasoning.

Each such item becomes one part. The item is made of pieces: a message of its content parts, and reasoning of its
summaries. A message stays open after it is done, because the final response may still add text or citations to it.
"""

from itertools import count

from toolbridge.model.json import Json, dumps, maybe, need, objects, present, scalar
from toolbridge.model.parts import Reasoning, Text
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.responses.items import Item


class ProseReader:
    """Is given each frame with the item that it is about, and opens, extends and closes parts of `reply`."""

    def __init__(self, reply: ReplyReader) -> None:
        self.refused = False  # a message held a refusal
        self._reply = reply
        self._numbers = count()
        self._open: dict[Item, int] = {}  # the items with an open part, numbered in the order of opening
        self._maybe_finished: set[Item] = set()  # all that `close_finished` has to look at

    def text_delta(self, item: Item, frame: Json, index: int | None) -> None:
        """Add a delta to the piece of a message that `index` names."""
        if item.piece_done or index != item.piece:
            item.enter_piece(index)
        self.add_text(item, need(frame, "delta", str))

    def reasoning_delta(self, item: Item, frame: Json) -> None:
        """Add a delta to reasoning, with a blank line before it if it begins another summary."""
        piece = frame.get("summary_index", scalar(frame, "content_index"))
        text = maybe(frame, "delta", str) or maybe(frame, "text", str) or ""
        if item.said.length and piece != item.piece:
            text = "\n\n" + text
        item.piece = piece
        self._add_reasoning(item, text)

    def annotation(self, item: Item, frame: Json) -> None:
        start = item.start_of(scalar(frame, "content_index"))
        self._cite(item, [need(frame, "annotation", dict)], start)

    def piece_done(self, item: Item, index: int | None, piece: Json) -> None:
        """Read the snapshot of one piece of a message. If a later piece has begun, only its citations count."""
        if index is not None and index not in item.starts:
            item.enter_piece(index)
        text = _text_of(piece)
        if piece.get("refusal"):
            self.refused = True
        start = item.start_of(index)
        if index is None and item.has_just_before(start, text):
            start -= len(text)  # it repeats the previous piece
        elif start >= item.piece_start:
            self.add_text(item, item.said.unsaid(text, start))
            item.piece_done = True
            self._maybe_finished.add(item)
        self._cite(item, objects(piece, "annotations"), start)

    def message_done(self, item: Item, snapshot: Json) -> None:
        """Read the snapshot of a whole message."""
        item.snapshot |= present(phase=snapshot.get("phase"))
        texts = []
        length = 0
        for piece in objects(snapshot, "content"):
            self._cite(item, objects(piece, "annotations"), length)
            if piece.get("type") == "refusal":
                self.refused = True
            texts.append(_text_of(piece))
            length += len(texts[-1])
        self.add_text(item, item.said.unsaid("".join(texts)))
        self._maybe_finished.add(item)

    def reasoning_done(self, item: Item, snapshot: Json) -> None:
        """Read the snapshot of a whole reasoning item, and close it."""
        for key in ("summary", "content", "encrypted_content"):
            if snapshot.get(key):
                item.snapshot[key] = snapshot[key]
        pieces = objects(snapshot, "summary") or objects(snapshot, "content")
        text = "\n\n".join(maybe(piece, "text", str) or "" for piece in pieces)
        self._add_reasoning(item, item.said.unsaid(text))
        self._close(item)

    def close_finished(self) -> None:
        """Close the parts that are over, now that another item begins.

        An item that was announced and is not done stays open, since an upstream may interleave its items.
        """
        candidates = [item for item in self._maybe_finished if item in self._open]
        self._maybe_finished = set()
        for item in sorted(candidates, key=lambda item: self._open[item]):
            if item.is_finished or not item.announced:
                self._close(item)

    def close_all(self, items: list[Item]) -> None:
        """Close every open part. Citations that came after their text had closed go out in an empty text."""
        for item in items:
            if item in self._open or item.citations:
                self._close(item)

    def mention_pages(self, pieces: list[Json]) -> None:
        """Name the pages that pieces cite as they are announced. Their citations are read when they are done."""
        for piece in pieces:
            for annotation in objects(piece, "annotations"):
                self._mention(annotation)

    def _mention(self, annotation: Json) -> None:
        """Name the page that an annotation cites. Gateways may leave it nested, as Chat has it."""
        self._reply.mention(annotation.get("url") or (maybe(annotation, "url_citation", dict) or {}).get("url"))

    def _cite(self, item: Item, annotations: list[Json], offset: int) -> None:
        """Keep the citations of web pages that are new. `offset` is where their piece begins in the item's text."""
        for annotation in annotations:
            url = annotation.get("url")
            self._mention(annotation)
            is_page = isinstance(url, str) and url.startswith(("http://", "https://"))
            if annotation.get("type") != "url_citation" or not is_page:
                continue
            start, end = _range_of(annotation, offset)
            key = (annotation["url"], start, end)
            if key not in item.cited:
                item.cited.add(key)
                title = maybe(annotation, "title", str)
                item.citations.append(self._reply.citation(annotation["url"], title, start, end))

    def add_text(self, item: Item, text: str) -> None:
        if text:
            part = item.part or self._open_part(item, Text())
            item.said.add(text)
            self._reply.delta(part, item.markers.feed(text))

    def _add_reasoning(self, item: Item, text: str) -> None:
        if text:
            item.said.add(text)
            part = item.part or self._open_part(item, Reasoning())
            self._reply.delta(part, text)

    def _open_part[P: Text | Reasoning](self, item: Item, part: P) -> P:
        item.part = part
        item.part_start = item.said.length
        self._open[item] = next(self._numbers)
        self._maybe_finished.add(item)
        return self._reply.open(part)

    def _close(self, item: Item) -> None:
        """Close an item's part. One with no text is opened first, if there is something else for it to carry."""
        kept = item.snapshot
        replayable = bool(kept.get("encrypted_content") or kept.get("content"))
        part = item.part
        if part is None:
            if item.type == "message":
                part = self._open_part(item, Text())
            elif replayable:
                part = self._open_part(item, Reasoning())
            else:
                return
        if isinstance(part, Text):
            self._reply.delta(part, item.markers.flush())
            if self._reply.request.native:
                part.phase = maybe(kept, "phase", str)
            part.citations = item.take_citations()
        elif isinstance(part, Reasoning) and replayable:
            # Without its id: with `store: false` the upstream could not look that up.
            part.original = {"type": "reasoning", "summary": [], **kept}
            part.token = maybe(kept, "encrypted_content", str)
            self._reply.charge_bytes(len(dumps(kept)))
        self._reply.close(part)
        item.part = None
        del self._open[item]


def _text_of(piece: Json) -> str:
    return maybe(piece, "text", str) or maybe(piece, "refusal", str) or ""


def _range_of(annotation: Json, offset: int) -> tuple[int, int]:
    """The range of a citation in its item's text, or an empty one if it gives none that makes sense."""
    start = annotation.get("start_index")
    end = annotation.get("end_index")
    if isinstance(start, int) and isinstance(end, int) and 0 <= start < end:
        return offset + start, offset + end
    return 0, 0
