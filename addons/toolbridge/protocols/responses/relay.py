"""Passes a Responses upstream's own frames to a Responses client.

On the way it restores the model, the tools and the calls that the client knows, and takes citation markers out of text.
"""

from collections import defaultdict
from typing import Literal

from toolbridge.model.events import End
from toolbridge.model.json import Json, maybe, need, objects, present, scalar
from toolbridge.model.parts import MARK, Call, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.writing import Relay, Restorer
from toolbridge.protocols.responses import calls, markers
from toolbridge.protocols.responses.write_reply import ResponsesWriter

type _State = Literal["added", "done", "final"]  # the three times that an item is sent

_TERMINAL = ("response.completed", "response.incomplete", "response.done")
_OF_A_CONTENT_PART = ("response.content_part.", "response.output_text.", "response.reasoning_text.")


class ResponsesRelay(Relay, ResponsesWriter):
    OUTPUT_COUNTS = ("response.usage.output_tokens", "response.usage.total_tokens")

    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request, restorer)
        self._declared = _declared_tools(request) if restorer.has_renamed else {}
        self._terminal: Json | None = None  # the last frame
        self._id: str | None = None
        self._indexes: dict[object, int] = {}  # by its id, the place of each item that came with none
        self._starts: dict[object, int] = {}  # where each content part begins in its item's text
        self._call_ids: dict[tuple[str, int], str] = {}  # a call is said three times, and keeps one id
        # Numbers the calls that share a call id, once for the stream and once for the final response.
        self._places: defaultdict[tuple[str, bool], dict[object, int]] = defaultdict(dict)
        self._reshaped: set[object] = set()  # ids and indexes of function calls that the client knows as another kind
        self._filters: defaultdict[object, markers.MarkerFilter] = defaultdict(markers.MarkerFilter)

    def relay(self, frame: Json) -> None:
        kind = frame.get("type")
        if "output_index" not in frame:
            self._add_indexes(frame)
        match kind:
            case "response.output_text.delta":
                stripper = self._filters[frame.get("item_id")]
                self._starts.setdefault((frame.get("item_id"), frame.get("content_index")), stripper.length)
                frame["delta"] = stripper.feed(frame["delta"])
            case "response.function_call_arguments.delta" | "response.function_call_arguments.done":
                if (frame.get("item_id") or frame.get("output_index")) in self._reshaped:
                    return
                if frame.get("name"):
                    frame["name"] = self.restorer.tool(ToolName(need(frame, "name", str))).name
            case "response.output_text.done":
                tail = self._filters[frame.get("item_id")].flush()
                if tail:
                    self._forward(_keys(frame) | {"type": "response.output_text.delta", "delta": tail, "logprobs": []})
                _strip_markers(frame)
            case "response.content_part.done":
                _strip_markers(frame.get("part") or {})
            case "response.output_item.added" | "response.output_item.done":
                self.has_content = True
                if not self._restore_item_frame(frame, done=kind == "response.output_item.done"):
                    return
            case "response.output_text.annotation.added":
                start = self._starts.get((frame.get("item_id"), frame.get("content_index")))
                if start is not None:
                    _shift_annotation(frame["annotation"], self._filters[frame.get("item_id")], start)
            case "response.created" if self.response:
                self._id = self.response.get("id")  # a keep-alive has begun the stream, and the SDK holds it to its id
                return
        response = frame.get("response")
        if isinstance(response, dict):
            self._restore_response(response, final=kind in _TERMINAL)
        if kind in _TERMINAL:
            self._terminal = frame
        else:
            self._forward(frame)

    def end(self, end: End) -> None:
        if end.remark:
            self._remark(Text(end.remark))
        if end.early or self._terminal is None:
            ResponsesWriter.end(self, end)
        else:
            self._forward(self._terminal)

    def _add_indexes(self, frame: Json) -> None:
        """Add the item's place in the output to a frame. llama.cpp leaves it out, and the official SDK then fails."""
        item = maybe(frame, "item", dict) or {}
        name = scalar(frame, "item_id") or scalar(item, "call_id") or scalar(item, "id")
        if name is None:
            return
        frame["output_index"] = self._indexes.setdefault(name, len(self._indexes))
        if str(frame.get("type")).startswith(_OF_A_CONTENT_PART):
            frame.setdefault("content_index", 0)

    def _remark(self, remark: Text) -> None:
        """Add a message of the bridge's own, to the stream and to the final response."""
        self.delta(remark, remark.text)
        self.close(remark)
        self._end_message()
        final = self._terminal.get("response") if self._terminal else None
        if isinstance(final, dict):
            final["output"].append(self.output[-1])

    def _forward(self, frame: Json) -> None:
        """Write an upstream's frame. Its sequence number is raised past those of frames that the bridge has added."""
        number = frame.get("sequence_number")
        if isinstance(number, int):
            self.sequence = max(number, self.sequence)
            frame["sequence_number"] = self.sequence
        self.sequence += 1
        self.frames.append(frame)

    def _restore_item_frame(self, frame: Json, done: bool) -> bool:
        """Restore an item's event, and say whether it goes out."""
        sent = frame["item"]
        place = frame.get("output_index", scalar(sent, "id"))
        item = self._restore_item(sent, "done" if done else "added", place)
        frame["item"] = item
        if item["type"] != sent["type"]:
            self._reshaped |= {sent.get("id"), frame.get("output_index")}
            if done and item.get("status") == "incomplete":
                return False  # half of a patch must not be run
            if done and item["type"] == "custom_tool_call":
                at = {"item_id": item.get("id"), "output_index": frame.get("output_index")}
                self.emit("response.custom_tool_call_input.delta", at | {"delta": item["input"]})
                self.emit("response.custom_tool_call_input.done", at | {"input": item["input"]})
        if done:
            self.output.append(item)
        return True

    def _restore_response(self, response: Json, final: bool) -> None:
        """Restore a response in place. A final one that lists no output gets the items that were done."""
        response |= present(id=self._id)
        if "model" in response:
            response["model"] = self.model
        if "tools" in response:
            response |= self._declared
        if not final:
            self.response = response
            return
        output = [self._restore_item(item, "final", place) for place, item in enumerate(objects(response, "output"))]
        response["output"] = output or list(self.output)
        usage = maybe(response, "usage", dict) or {}
        for details, key in (("input_tokens_details", "cached_tokens"), ("output_tokens_details", "reasoning_tokens")):
            if isinstance(usage.get(details), dict):
                usage[details].setdefault(key, 0)  # Codex cannot parse the details without it

    def _restore_item(self, item: Json, state: _State, place: object) -> Json:
        """An item as the client should see it. `place` tells it from other calls with the same call id."""
        if item.get("type") == "message":
            for part in objects(item, "content"):
                _strip_markers(part)
        elif item.get("type") == "tool_search_output":
            for tool in objects(item, "tools"):
                if tool.get("type") == "function":
                    tool["name"] = self.restorer.tool(ToolName(need(tool, "name", str))).name
        if not calls.is_call(item) or not (item.get("name") or calls.is_nameless(item["type"])):
            return item
        return self._restore_call(item, state, place)

    def _restore_call(self, item: Json, state: _State, place: object) -> Json:
        """A call as the client declared its tool. That may be another kind of item, with another id."""
        sent = calls.read_call(item)
        # Two calls may share a call id. An item's own id cannot tell them apart, as some gateways keep changing it.
        places = self._places[sent.id, state == "final"]
        key = (sent.id, places.setdefault(place, len(places)))
        if key not in self._call_ids:
            self._call_ids[key] = self.restorer.call_id(sent.id)
        call = Call(self._call_ids[key], self.restorer.tool(sent.tool), sent.arguments)
        call.cut = item.get("status") == "incomplete"
        if state != "added":
            self.restorer.finish(call, sent.tool)
        if call.tool == sent.tool and not call.plaintext:
            return item | {"call_id": call.id}
        restored = {key: value for key, value in item.items() if key not in ("name", "namespace", "arguments")}
        restored |= calls.write_call(call, call.arguments)
        if restored["type"] != item["type"] and "id" in item:
            restored["id"] = f"{calls.ID_PREFIXES[restored['type']]}_{MARK}_{item['id']}"
        return restored


def _declared_tools(request: Request) -> Json:
    """The client's own `tools` and `tool_choice`, which a response repeats."""
    body = request.original or {}
    return present(tools=body.get("tools", []), tool_choice=body.get("tool_choice"))


def _keys(frame: Json) -> Json:
    return {key: frame[key] for key in ("item_id", "output_index", "content_index", "sequence_number") if key in frame}


def _strip_markers(part: Json) -> None:
    """Take the markers out of a whole content part, and keep its annotations on their words."""
    text = part.get("text")
    if isinstance(text, str) and markers.OPENER in text:
        stripper = markers.MarkerFilter()
        part["text"] = stripper.feed(text) + stripper.flush()
        for note in objects(part, "annotations"):
            _shift_annotation(note, stripper)


def _shift_annotation(annotation: Json, stripper: markers.MarkerFilter, start: int = 0) -> None:
    """Move an annotation back by the markers that were taken out before it."""
    for key in ("start_index", "end_index"):
        if type(annotation.get(key)) is int:
            annotation[key] = stripper.shift(annotation[key], start)
