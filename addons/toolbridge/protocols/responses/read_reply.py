"""Reads a Responses stream, in which everything is said up to four times.

Text comes as deltas, then in its part's `done`, its item's `done` and the final response, and any of these can be
missing. So each later state is a snapshot, and only what it adds to the deltas goes out.

This module finds the item that a frame is about, and ends the reply. `read_prose` and `read_calls` read the items.
"""

import weakref

from toolbridge.model.events import Stop
from toolbridge.model.json import Json, maybe, need, objects, present, scalar
from toolbridge.model.request import Request
from toolbridge.protocols.base.endings import is_refusal
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.openai_shared.usage import read_usage
from toolbridge.protocols.responses import calls
from toolbridge.protocols.responses.items import Item, Items, id_of
from toolbridge.protocols.responses.read_calls import CallReader
from toolbridge.protocols.responses.read_prose import ProseReader
from toolbridge.wire.errors import upstream_failure


class ResponsesReader(ReplyReader):
    def __init__(self, request: Request, relaying: bool, awaits_citations: bool) -> None:
        super().__init__(request, relaying, awaits_citations)
        self._items = Items()
        # Weak references, since a cycle would keep the whole request in memory until the next garbage collection.
        self._prose = ProseReader(weakref.proxy(self))
        self._calls = CallReader(weakref.proxy(self))
        self._speaking: Item | None = None  # had the last text delta, and will most likely have the next

    def read(self, frame: Json) -> None:
        match frame.get("type"):
            case "response.output_text.delta":
                self._text_delta(frame)
            case "response.function_call_arguments.delta":
                self._calls.arguments_delta(self._item_for("function_call", frame), need(frame, "delta", str))
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" | "response.reasoning.delta":
                self._prose.reasoning_delta(self._item_for("reasoning", frame), frame)
            case "response.custom_tool_call_input.delta":
                self._calls.arguments_delta(self._item_for("custom_tool_call", frame), need(frame, "delta", str))
            case "response.refusal.delta":
                self._prose.refused = True
                self._text_delta(frame)
            case "response.function_call_arguments.done":
                item = self._item_for("function_call", frame)
                self._calls.describe(item, present(name=frame.get("name")))
                self._calls.arguments_done(item, maybe(frame, "arguments", str) or "")
            case "response.custom_tool_call_input.done":
                item = self._item_for("custom_tool_call", frame)
                self._calls.arguments_done(item, maybe(frame, "input", str) or "")
            case "response.output_text.done" | "response.refusal.done":
                self._prose.piece_done(self._item_for("message", frame), scalar(frame, "content_index"), frame)
            case "response.content_part.added":
                self._prose.mention_pages([maybe(frame, "part", dict) or {}])
            case "response.content_part.done":
                piece = maybe(frame, "part", dict) or {}
                if piece.get("type") in ("output_text", "refusal"):
                    self._prose.piece_done(self._item_for("message", frame), scalar(frame, "content_index"), piece)
            case "response.output_text.annotation.added":
                self._prose.annotation(self._item_for("message", frame), frame)
            case "response.output_item.added":
                self._item_added(need(frame, "item", dict), scalar(frame, "output_index"))
            case "response.output_item.done":
                snapshot = need(frame, "item", dict)
                self._item_done(self._item_of(snapshot, scalar(frame, "output_index")), snapshot)
            case "response.created" | "response.in_progress":
                response = maybe(frame, "response", dict) or {}
                self.start(response.get("id"))
            case "response.completed" | "response.incomplete" | "response.failed" | "response.done" as kind:
                self._finish(maybe(frame, "response", dict) or {}, kind.removeprefix("response."))
            case "error":
                raise upstream_failure(frame)
            case None if frame.get("error"):
                raise upstream_failure(frame)

    def more_text(self, frame: Json) -> str | None:
        item, text = self._speaking, frame.get("delta")
        if item is None or item.part is None or item.piece_done or type(text) is not str:
            return None
        if frame.get("type") != "response.output_text.delta" or frame.get("content_index") != item.piece:
            return None
        return text if item.id is not None and frame.get("item_id") == item.id else None

    def read_more_text(self, text: str) -> None:
        assert self._speaking
        self._prose.add_text(self._speaking, text)

    def _text_delta(self, frame: Json) -> None:
        self._speaking = self._item_for("message", frame)
        self._prose.text_delta(self._speaking, frame, scalar(frame, "content_index"))

    def _item_for(self, kind: str, frame: Json) -> Item:
        """The item that a frame's keys name. It is new if the upstream never announced it."""
        item_id = maybe(frame, "item_id", str)
        index = scalar(frame, "output_index")
        return self._items.find(kind, item_id, index) or self._new_item(kind, item_id, index)

    def _item_of(self, snapshot: Json, index: int | None, announcing: bool = False) -> Item:
        """The item that a snapshot shows. One that is done and had another call id is a different item."""
        kind = need(snapshot, "type", str)
        item_id = id_of(snapshot)
        item = self._items.find(kind, item_id, index, announcing)
        if item is None or (item.done and snapshot.get("call_id") != item.snapshot.get("call_id")):
            return self._new_item(kind, item_id, index)
        return item

    def _new_item(self, kind: str, item_id: str | None, index: int | None) -> Item:
        """Begin an item, and close the parts that were waiting to see whether more would come."""
        self.charge_item()
        self.close_call_without_arguments()
        self._prose.close_finished()
        return self._items.add(kind, item_id, index)

    def _item_added(self, snapshot: Json, index: int | None) -> None:
        item = self._item_of(snapshot, index, announcing=True)
        if item.done:
            return
        item.announced = True
        if item.type == "message":
            self._prose.mention_pages(objects(snapshot, "content"))
        if item.type == "web_search_call":
            self._search_state(item, snapshot | {"status": "in_progress"})
        elif item.type in ("function_call", "custom_tool_call"):  # a tool search's call id can still change
            self._calls.describe(item, snapshot)
        else:
            item.snapshot = present(encrypted_content=snapshot.get("encrypted_content"), phase=snapshot.get("phase"))

    def _item_done(self, item: Item, snapshot: Json) -> None:
        """Read an item's whole state, from its `done` frame or the final response."""
        was_done = item.done
        item.done = True
        if item.type == "message":
            self._prose.message_done(item, snapshot)
        elif item.type == "web_search_call":
            self._search_state(item, snapshot)
        elif item.type == "reasoning" and not was_done:
            self._prose.reasoning_done(item, snapshot)
        elif calls.is_call(snapshot):
            self._calls.call_done(item, snapshot)
        elif not was_done:
            self.unknown(snapshot)

    def _search_state(self, item: Item, snapshot: Json) -> None:
        self._calls.search_state(item, snapshot, spare_id=f"ws_{len(self._items.all)}")

    def _finish(self, response: Json, kind: str) -> None:
        """Read the final response, and end the reply. `kind` is the last word of the frame's type."""
        self.start(response.get("id"))
        self.usage = read_usage(maybe(response, "usage", dict) or {})
        status = response.get("status")
        if kind == "failed" or status in ("failed", "cancelled"):
            raise upstream_failure({"error": response.get("error") or f"the response ended as {status or kind}"})
        if status in ("queued", "in_progress") and not self.relaying:
            self.at_eof()
        for url in maybe(response, "citations", list) or ():
            self.mention(url)
        output = objects(response, "output")
        for item, snapshot in zip(self._items.match(output), output, strict=True):
            self._item_done(item or self._item_of(snapshot, None), snapshot)
        self._prose.close_all(self._items.all)
        stop = self._stop_reason(response, kind)
        if stop == "done" and any(self._calls.is_half_built(item) for item in self._items.all):
            self.at_eof()
        self.end(stop)

    def _stop_reason(self, response: Json, kind: str) -> Stop:
        if "incomplete" in (kind, response.get("status")):
            details = maybe(response, "incomplete_details", dict) or {}
            return "refusal" if is_refusal(details.get("reason")) else "length"
        if self._calls.any_cut:
            return "length"
        if self._prose.refused:
            return "refusal"
        return "done"
