"""Reads a Responses stream, in which everything is said up to four times.

Text comes as deltas, then in its part's `done`, its item's `done` and the final response, and any of these can be
missing. So each later state is a snapshot, and only what it adds to the deltas goes out.
"""

from toolbridge.model.events import Output, Stop
from toolbridge.model.json import Json, dumps, maybe, need, objects, present, scalar
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.openai_shared.usage import read_usage
from toolbridge.protocols.responses import calls, search
from toolbridge.protocols.responses.items import Item, Items
from toolbridge.wire.errors import upstream_failure

_READ = ("message", "reasoning", "web_search_call")


class ResponsesReader(ReplyReader):
    def __init__(self, request: Request, relaying: bool, amending: bool) -> None:
        super().__init__(request, relaying, amending)
        self._items = Items()
        self._prose: dict[Item, None] = {}  # messages and reasoning with an open part
        self._speaking: Item | None = None  # had the last text delta, and will most likely have the next
        self._refused = self._cut = False

    def read(self, frame: Json) -> None:
        match frame.get("type"):
            case "response.output_text.delta":
                self._text_delta(frame)
            case "response.function_call_arguments.delta":
                self._arguments(self._item("function_call", frame), need(frame, "delta", str))
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" | "response.reasoning.delta":
                item, piece = self._item("reasoning", frame), frame.get("summary_index", scalar(frame, "content_index"))
                gap, item.piece = "\n\n" if item.said.length and piece != item.piece else "", piece
                self._think(item, gap + (maybe(frame, "delta", str) or maybe(frame, "text", str) or ""))
            case "response.custom_tool_call_input.delta":
                self._arguments(self._item("custom_tool_call", frame), need(frame, "delta", str))
            case "response.refusal.delta":
                self._refused = True
                self._text_delta(frame)
            case "response.function_call_arguments.done":
                item = self._item("function_call", frame)
                item.piece_done = True
                self._name(item, present(name=frame.get("name")))
                self._arguments(item, item.said.unsaid(maybe(frame, "arguments", str) or ""))
            case "response.custom_tool_call_input.done":
                item = self._item("custom_tool_call", frame)
                item.piece_done = True
                self._arguments(item, item.said.unsaid(maybe(frame, "input", str) or ""))
            case "response.output_text.done" | "response.refusal.done":
                self._piece_done(frame, frame)
            case "response.content_part.done":
                part = maybe(frame, "part", dict) or {}
                if part.get("type") in ("output_text", "refusal"):
                    self._piece_done(frame, part)
            case "response.output_text.annotation.added":
                item = self._item("message", frame)
                start = item.starts.get(scalar(frame, "content_index"), item.piece_start)
                self._cite(item, [need(frame, "annotation", dict)], start)
            case "response.output_item.added":
                self._added(need(frame, "item", dict), scalar(frame, "output_index"))
            case "response.output_item.done":
                raw = need(frame, "item", dict)
                if raw.get("type") not in _READ and not calls.is_call(raw):
                    self.unknown(raw)
                self._snapshot(self._locate(raw, scalar(frame, "output_index")), raw)
            case "response.created" | "response.in_progress":
                self.start((maybe(frame, "response", dict) or {}).get("id"))
            case "response.completed" | "response.incomplete" | "response.failed" | "response.done" as kind:
                self._finish(maybe(frame, "response", dict) or {}, kind.removeprefix("response."))
            case "error":
                raise upstream_failure(frame)
            case None if frame.get("error"):
                raise upstream_failure(frame)

    def _item(self, kind: str, frame: Json) -> Item:
        item_id, index = maybe(frame, "item_id", str), scalar(frame, "output_index")
        return self._items.find(kind, item_id, index) or self._new(kind, item_id, index)

    def _locate(self, raw: Json, index: int | None, announcing: bool = False) -> Item:
        kind, item_id = need(raw, "type", str), maybe(raw, "id", str) or maybe(raw, "call_id", str)
        item = self._items.find(kind, item_id, index, announcing)
        another = item and item.done and raw.get("call_id") != item.snapshot.get("call_id")
        return item if item and not another else self._new(kind, item_id, index)

    def _new(self, kind: str, item_id: str | None, index: int | None) -> Item:
        self.charge_item()
        self.close_call_without_arguments()
        # Text is closed only now, because the final response may still add to it or to its citations.
        for item in list(self._prose):
            if item.done or item.piece_done or not item.announced:
                self._close_prose(item)
        return self._items.add(kind, item_id, index)

    def _added(self, raw: Json, index: int | None) -> None:
        item = self._locate(raw, index, announcing=True)
        if item.done:
            return
        item.announced = True
        if item.type == "web_search_call":
            self._search(item, raw | {"status": "in_progress"})
        elif item.type in ("function_call", "custom_tool_call"):  # a tool search's call id can still change
            self._name(item, raw)
        else:
            item.snapshot = present(encrypted_content=raw.get("encrypted_content"), phase=raw.get("phase"))

    def _snapshot(self, item: Item, raw: Json) -> None:
        """An item's whole state, from its `done` event or the final response."""
        first, item.done = not item.done, True
        if item.type == "message":
            item.snapshot |= present(phase=raw.get("phase"))
            self._message(item, objects(raw, "content"))
        elif item.type == "web_search_call":
            self._search(item, raw)
        elif item.type == "reasoning" and first:
            item.snapshot |= {key: raw[key] for key in ("summary", "content", "encrypted_content") if raw.get(key)}
            pieces = objects(raw, "summary") or objects(raw, "content")
            self._think(item, item.said.unsaid("\n\n".join(maybe(piece, "text", str) or "" for piece in pieces)))
            self._close_prose(item)
        elif calls.is_call(raw) and (item.part is None or self.is_open(item.part)):
            self._name(item, raw)
            if isinstance(call := item.part, Call):
                self._arguments(item, item.said.unsaid(calls.read_call(item.snapshot).arguments))
                call.cut = raw.get("status") == "incomplete"
                self._cut |= call.cut
                if not call.cut:
                    self.finish(call)

    def _finish(self, response: Json, kind: str) -> None:
        self.start(response.get("id"))
        self.usage = read_usage(maybe(response, "usage", dict) or {})
        status = response.get("status")
        if kind == "failed" or status in ("failed", "cancelled"):
            raise upstream_failure({"error": response.get("error") or f"the response ended as {status or kind}"})
        if status in ("queued", "in_progress") and not self.relaying:
            self.at_eof()
        output = objects(response, "output")
        for item, raw in zip(self._items.match(output), output, strict=True):
            self._snapshot(item or self._locate(raw, None), raw)
        for item in self._items.all:
            if item in self._prose or item.citations:
                self._close_prose(item)
        stop: Stop = "length" if self._cut else "refusal" if self._refused else "done"
        if "incomplete" in (kind, status):
            reason = (maybe(response, "incomplete_details", dict) or {}).get("reason")
            stop = "refusal" if reason == "content_filter" else "length"
        unfinished = (item.part for item in self._items.all if not (item.done or item.piece_done))
        if stop == "done" and any(self._is_half_built(part) for part in unfinished):
            self.at_eof()
        self.end(stop)

    # Messages and reasoning

    def _text_delta(self, frame: Json) -> None:
        item, index = self._speaking, scalar(frame, "content_index")
        if item is None or item.id is None or item.id != frame.get("item_id"):
            item = self._speaking = self._item("message", frame)
        if item.piece_done or index != item.piece:
            item.enter_piece(index)
        self._say(item, need(frame, "delta", str))

    def _piece_done(self, frame: Json, piece: Json) -> None:
        item, index = self._item("message", frame), scalar(frame, "content_index")
        if index is not None and index not in item.starts:
            item.enter_piece(index)
        text = maybe(piece, "text", str) or maybe(piece, "refusal", str) or ""
        self._refused |= bool(piece.get("refusal"))
        start = item.starts.get(index, item.piece_start)
        repeated = index is None and 0 < len(text) <= start and item.said.read(start - len(text), start) == text
        late = start < item.piece_start or repeated
        if not late:
            self._say(item, item.said.unsaid(text, start))
            item.piece_done = True
        self._cite(item, objects(piece, "annotations"), start - len(text) if late and index is None else start)

    def _message(self, item: Item, content: list[Json]) -> None:
        text = ""
        for piece in content:
            self._cite(item, objects(piece, "annotations"), len(text))
            self._refused |= piece.get("type") == "refusal"
            text += maybe(piece, "text", str) or maybe(piece, "refusal", str) or ""
        self._say(item, item.said.unsaid(text))

    def _cite(self, item: Item, annotations: list[Json], offset: int) -> None:
        for note in annotations:
            url = note.get("url")
            self.mention(url)
            if note.get("type") == "url_citation" and isinstance(url, str) and url.startswith(("http://", "https://")):
                start, end = note.get("start_index"), note.get("end_index")
                anchored = isinstance(start, int) and isinstance(end, int) and 0 <= start < end
                key = (url, offset + note["start_index"], offset + note["end_index"]) if anchored else (url, 0, 0)
                if key not in item.cited:
                    item.cited.add(key)
                    item.citations.append(self.citation(url, maybe(note, "title", str), *key[1:]))

    def _say(self, item: Item, text: str) -> None:
        if text:
            part = item.part or self._open_prose(item, Text())
            item.said.add(text)
            self.delta(part, item.markers.feed(text))

    def _think(self, item: Item, text: str) -> None:
        if text:
            item.said.add(text)
            self.delta(item.part or self._open_prose(item, Reasoning()), text)

    def _open_prose[P: Text | Reasoning](self, item: Item, part: P) -> P:
        item.part, item.part_start = part, item.said.length
        self._prose[item] = None
        return self.open(part)

    def _close_prose(self, item: Item) -> None:
        kept = item.snapshot
        replayable = bool(kept.get("encrypted_content") or kept.get("content"))
        if item.part is None and (item.type == "message" or replayable):
            self._open_prose(item, Text() if item.type == "message" else Reasoning())
        match part := item.part:
            case Text():
                self.delta(part, item.markers.flush())
                part.phase = maybe(kept, "phase", str) if self.request.native else None
                part.citations = item.take_citations()
            case Reasoning() if replayable:
                # Without its id: with `store: false` the upstream could not look that up.
                part.original = {"type": "reasoning", "summary": [], **kept}
                part.token = maybe(kept, "encrypted_content", str)
                self.charge_bytes(len(dumps(kept)))
        if part:
            self.close(part)
            item.part = None
            del self._prose[item]

    # Calls and searches

    def _name(self, item: Item, raw: Json) -> None:
        """A call opens once its name is known, which can be after its arguments."""
        item.snapshot |= {"type": item.type} | {key: value for key, value in raw.items() if value}
        if item.part is None and (item.snapshot.get("name") or item.type == "tool_search_call"):
            call = calls.read_call(item.snapshot)
            item.part = self.open(Call(call.id, call.tool))
            self.delta(item.part, item.said.read())

    def _arguments(self, item: Item, text: str) -> None:
        item.said.add(text)
        if item.part is None:
            self.charge_bytes(len(text) + 1)
        elif self.is_open(item.part):
            self.delta(item.part, text)

    def _is_half_built(self, part: Output | None) -> bool:
        return isinstance(part, Call) and self.is_open(part) and not self.is_whole(part)

    def _search(self, item: Item, raw: Json) -> None:
        part = item.part if isinstance(item.part, Search) else None
        if part is None:
            part = item.part = self.open(Search(item.id or f"ws_{len(self._items.all)}"))
        for url in search.read_item(raw, Search("")).urls:
            self.mention(url)
        if self.is_open(part) or (self.amending and part.names_no_page):
            self.charge_bytes(len(dumps(raw)))
            search.read_item(raw, part)
        if self.is_open(part) and raw.get("status") not in ("in_progress", "searching"):
            self.close(part)
