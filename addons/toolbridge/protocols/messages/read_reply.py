from functools import cached_property

from toolbridge.model.events import Stop, Usage
from toolbridge.model.json import Json, Malformed, as_object, dumps, maybe, need, objects
from toolbridge.model.parts import Call, Citation, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.search import read_action
from toolbridge.protocols.messages import search
from toolbridge.wire.errors import upstream_failure

_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "schema_enforcement_failed": "length",
    "stop_sequence": "sequence",
    "refusal": "refusal",
    "pause_turn": "pause",
}


class MessagesReader(ReplyReader):
    def __init__(self, request: Request, relaying: bool, amending: bool) -> None:
        super().__init__(request, relaying, amending)
        self._blocks: dict[int, tuple[Json, Text | Reasoning | Call | None]] = {}
        self._uses: dict[str, Json] = {}  # searches with no result yet
        self._inputs: dict[int, list[str]] = {}  # of those searches
        self._counts: dict[str, int] = {}
        self._searched = False
        self._ending: Json | None = None

    def read(self, frame: Json) -> None:
        match frame.get("type"):
            case "content_block_delta":
                self._delta(need(frame, "index", int), need(frame, "delta", dict))
            case "content_block_start":
                self._start_block(need(frame, "index", int), dict(need(frame, "content_block", dict)))
            case "content_block_stop":
                self._stop_block(need(frame, "index", int))
            case "message_start":
                message = need(frame, "message", dict)
                self.start(message.get("id"))
                self._read_usage(message)
            case "message_delta":
                self._read_usage(frame)
                if (delta := maybe(frame, "delta", dict)) and maybe(delta, "stop_reason", str):
                    self._ending = delta
            case "message_stop":
                self._finish()
            case "error":
                raise upstream_failure(frame)

    def at_eof(self) -> None:
        if self._ending is None:
            super().at_eof()
        self._finish()

    def _start_block(self, index: int, block: Json) -> None:
        self.charge_item()
        self.charge_bytes(len(dumps(block)))
        if index in self._blocks:
            self._stop_block(index)
        self.close_call_without_arguments()
        part: Text | Reasoning | Call | None = None
        match block.get("type"):
            case "text":
                block["citations"] = list(objects(block, "citations"))
                for citation in block["citations"]:
                    self.mention(citation.get("url"))
                part = self.open(Text())
                self.delta(part, maybe(block, "text", str) or "")
            case "thinking" | "redacted_thinking":
                part = self.open(Reasoning())
                self.delta(part, maybe(block, "thinking", str) or "")
            case "tool_use":
                if not (name := need(block, "name", str)):
                    raise Malformed("its tool call has no name")
                part = self.open(Call(maybe(block, "id", str) or "", ToolName(name)))
            case "server_tool_use" if search.is_use(block):
                self._uses[need(block, "id", str)] = block
                self._inputs[index] = []
            case "web_search_tool_result":
                self._search(block)
            case _:
                self.unknown(block)
        self._searched |= block.get("type") in ("server_tool_use", "web_search_tool_result")
        self._blocks[index] = block, part

    def _delta(self, index: int, delta: Json) -> None:
        if index not in self._blocks:
            raise Malformed("the `index` of a delta names no open block")
        block, part = self._blocks[index]
        match delta.get("type"), part:
            case "text_delta", Text():
                self.delta(part, need(delta, "text", str))
            case "input_json_delta", Call():
                self.delta(part, need(delta, "partial_json", str))
            case "thinking_delta", Reasoning():
                self.delta(part, need(delta, "thinking", str))
            case "input_json_delta", None if index in self._inputs:
                self._inputs[index].append(need(delta, "partial_json", str))
                self.charge_bytes(len(delta["partial_json"]))
            case "signature_delta", Reasoning():
                block["signature"] = need(delta, "signature", str)
                self.charge_bytes(len(block["signature"]))
            case "citations_delta", Text():
                self.charge_part()
                self.charge_bytes(len(dumps(delta)))
                block["citations"].append(need(delta, "citation", dict))
                self.mention(delta["citation"].get("url"))
            case _:
                self.charge_bytes(len(dumps(delta)))  # a fold may keep it

    def _stop_block(self, index: int) -> None:
        block, part = self._blocks.pop(index, ({}, None))
        match part:
            case Text():
                # A Messages citation has no range. It covers its whole block.
                length = len(self.so_far(part))
                pages = {c["url"]: maybe(c, "title", str) for c in block["citations"] if isinstance(c.get("url"), str)}
                part.citations = tuple(Citation(url, title or url, 0, length) for url, title in pages.items())
                self.close(part)
            case Reasoning():
                if block["type"] == "thinking":
                    block["thinking"] = self.so_far(part)
                part.token = maybe(block, "signature", str) or maybe(block, "data", str)
                part.original = block if part.token else None  # unsigned thinking cannot be replayed
                self.close(part)
            case Call():
                if block.get("input") and not self.so_far(part):
                    self.delta(part, dumps(block["input"]).decode())
                self.finish(part)
            case None if index in self._inputs:
                block["input"] = as_object("".join(self._inputs.pop(index))) or block.get("input") or {}

    def _search(self, result: Json) -> None:
        use_id = need(result, "tool_use_id", str)
        use = self._uses.pop(use_id, None)
        part = search.read_pair(use or self._paused_uses.get(use_id, {}), result)
        part.token, part.original = None, [use, result] if use else [result]
        self.close(self.open(part))

    @cached_property
    def _paused_uses(self) -> dict[str, Json]:
        """The searches that an earlier reply began, by id. They came back in the history."""
        earlier = (part.original for part in self.request.parts() if isinstance(part, Reasoning) and part.original)
        return {raw["id"]: raw for raw in earlier if isinstance(raw.get("id"), str)}

    def _finish(self) -> None:
        ending = self._ending or {}
        stop = _STOPS.get(ending.get("stop_reason", ""), "done")
        for index, (_, part) in list(self._blocks.items()):
            if isinstance(part, Call) and self._ending is None:
                super().at_eof()
            if isinstance(part, Call) and stop in ("length", "refusal"):
                part.cut = True
            else:
                self._stop_block(index)
        for use_id, use in self._uses.items():
            if ending.get("stop_reason") in ("pause_turn", "tool_use"):
                # The result opens the next reply. Until then the block travels as reasoning does: whole and unseen.
                self.close(self.open(Reasoning(original=use)))
            else:
                self.close(self.open(Search(use_id, read_action(maybe(use, "input", dict) or {}), error="unavailable")))
        self.end(stop, maybe(ending, "stop_sequence", str))

    def _read_usage(self, holder: Json) -> None:
        usage = maybe(holder, "usage", dict) or {}
        given = {key: value for key, value in usage.items() if type(value) is int and value}
        if self._searched and self.usage.input:
            # After a search the input counts add up all the internal rounds, and no longer measure the context.
            given = {key: value for key, value in given.items() if key == "output_tokens"}
        counts = self._counts = self._counts | given
        cached, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
        prompt = counts.get("input_tokens", 0) + cached + written
        self.usage = Usage(prompt, cached, written, counts.get("output_tokens", 0))
