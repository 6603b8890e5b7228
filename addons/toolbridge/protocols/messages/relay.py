"""Passes a Messages upstream's own frames to a Messages client."""

from toolbridge.model.events import Close, End, Event, Open
from toolbridge.model.json import Json, need, objects
from toolbridge.model.parts import Call
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.writing import Relay, Restorer
from toolbridge.protocols.messages import search
from toolbridge.protocols.messages.write_reply import MessagesWriter


class MessagesRelay(Relay, MessagesWriter):
    OUTPUT_COUNTS = ("usage.output_tokens",)

    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request, restorer)
        self._closing: list[Json] = []  # the frames from the stop reason on
        self._open_calls: set[Call] = set()
        self._call_blocks: set[int] = set()  # the indexes of the blocks that are calls
        self._held: list[Json] = []  # the frames from a call's stop on, while the reply's end may withdraw that call
        self._unanswered: list[str] = []  # the ids of searches whose result has not come

    def write(self, event: Event) -> None:
        """Release a call's stop once the reader has closed the call. Clients run it as soon as its block stops."""
        if isinstance(event, Open) and isinstance(event.part, Call):
            self._open_calls.add(event.part)
        elif isinstance(event, Close) and isinstance(event.part, Call):
            self._open_calls.remove(event.part)
            if not self._open_calls:
                self.frames += self._held
                self._held = []
        super().write(event)

    def relay(self, frame: Json) -> None:
        match frame.get("type"):
            case "message_start":
                frame["message"]["model"] = self.model
            case "content_block_start":
                self.has_content = True
                self._index = frame["index"]
                self._restore(frame["content_block"])
                self._track_search(frame["content_block"])
                if frame["content_block"].get("type") == "tool_use":
                    self._call_blocks.add(frame["index"])
        closes = frame.get("type") == "message_stop" or _has_stop_reason(frame)
        if closes or self._closing:
            self._closing.append(frame)
        elif self._held or self._stops_open_call(frame):
            self._held.append(frame)
        else:
            self.frames.append(frame)

    def end(self, end: End) -> None:
        """Write the bridge's own blocks, and then the ending: the upstream's if it came, or else the bridge's."""
        if end.early:  # at a search past `max_uses`
            for use_id in self._unanswered:
                self._write_block(search.write_denial(use_id))
        if end.remark:
            self._write_block({"type": "text", "text": end.remark})
        if end.early:
            MessagesWriter.end(self, end)
            return
        self.frames += self._closing
        if not self._closing or self._closing[-1].get("type") != "message_stop":
            self.frames.append({"type": "message_stop"})

    def _stops_open_call(self, frame: Json) -> bool:
        is_stop = frame.get("type") == "content_block_stop"
        return is_stop and frame["index"] in self._call_blocks and bool(self._open_calls)

    def _track_search(self, block: Json) -> None:
        """Note which searches have no result yet, since an early end must give each of them one."""
        if search.is_use(block):
            self._unanswered.append(block["id"])
        elif block.get("tool_use_id") in self._unanswered:
            self._unanswered.remove(block["tool_use_id"])

    def _begin(self) -> None:
        """Write nothing. The upstream's own `message_start` will come, and a ping may precede it."""

    def _restore(self, block: Json) -> None:
        """Give a block the tool names and the call id that the client knows."""
        match block:
            case {"type": "tool_use"}:
                block["name"] = self.restorer.tool(ToolName(block["name"])).name
                block["id"] = self.restorer.call_id(block.get("id") or "")
            case {"type": "tool_search_tool_result", "content": dict(content)}:
                for reference in objects(content, "tool_references"):
                    reference["tool_name"] = self.restorer.tool(ToolName(need(reference, "tool_name", str))).name


def _has_stop_reason(frame: Json) -> bool:
    return frame.get("type") == "message_delta" and bool((frame.get("delta") or {}).get("stop_reason"))
