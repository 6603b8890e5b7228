"""Reads a Messages stream.

Content comes in numbered blocks, each with a start, deltas and a stop. Most blocks are one part. A hosted search is
two: a use, which holds the query, and then a result.
"""

from dataclasses import dataclass
from functools import cached_property

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Stop, Usage
from toolbridge.model.json import Json, Malformed, as_object, dumps, maybe, need, objects
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Citation, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.endings import read_stop
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.search import read_action
from toolbridge.protocols.messages import fetch, search
from toolbridge.wire.errors import upstream_failure

_SCHEMA_FAILED = "schema_enforcement_failed"  # no call of a reply that ends so may be run
_STOPS: dict[str, Stop] = {
    _SCHEMA_FAILED: "length",
    "stop_sequence": "sequence",
    "pause_turn": "pause",
}
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass(slots=True)
class _Block:
    """A block that has started and not stopped."""

    json: Json  # as it started, with the signature and the citations that deltas have added
    part: Text | Reasoning | Call | None = None
    search_input: list[str] | None = None  # the pieces of its input, if it is the use of a search


class MessagesReader(ReplyReader):
    def __init__(self, request: Request, relaying: bool, awaits_citations: bool) -> None:
        super().__init__(request, relaying, awaits_citations)
        self._blocks: dict[int, _Block] = {}
        self._uses: dict[str, Json] = {}  # searches with no result yet, by id
        self._token_counts: dict[str, int] = {}
        self._has_searched = False
        self._stopped_calls: list[Call] = []  # those that wait to see how the reply ends
        self._ending: Json | None = None  # the delta that gave the stop reason

    def read(self, frame: Json) -> None:
        if self.relaying and self._stopped_calls:
            self.charge_bytes(len(dumps(frame)))  # the relay holds it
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
                delta = maybe(frame, "delta", dict)
                if delta and maybe(delta, "stop_reason", str):
                    self._ending = delta
            case "message_stop":
                self._finish()
            case "error":
                raise upstream_failure(frame)

    def at_eof(self) -> None:
        """End the reply if its stop reason has come, even though `message_stop` has not."""
        if self._ending is None:
            super().at_eof()
        self._finish()

    def _start_block(self, index: int, block: Json) -> None:
        self.charge_item()
        self.charge_bytes(len(dumps(block)))
        if index in self._blocks:
            self._stop_block(index)
        if not self._enforces_schema:
            self._finish_stopped_calls()
        self.close_call_without_arguments()
        started = _Block(block)
        match block.get("type"):
            case "text":
                block["citations"] = list(objects(block, "citations"))
                for citation in block["citations"]:
                    self.mention(citation.get("url"))
                started.part = self.open(Text())
                self.delta(started.part, maybe(block, "text", str) or "")
            case "thinking" | "redacted_thinking":
                started.part = self.open(Reasoning())
                self.delta(started.part, maybe(block, "thinking", str) or "")
            case "tool_use":
                name = need(block, "name", str)
                if not name:
                    raise Malformed("its tool call has no name")
                started.part = self.open(Call(maybe(block, "id", str) or "", ToolName(name)))
            case "server_tool_use" if search.is_use(block):
                self._uses[need(block, "id", str)] = block
                started.search_input = []
            case "web_search_tool_result":
                self._read_search_result(block)
            case "web_fetch_tool_result" if self.relaying:  # for the checks alone, since its frames pass as they are
                self.close(self.open(Fetch("", page=fetch.read_page(block.get("content")))))
            case _:
                self.unknown(block)
        if block.get("type") in ("server_tool_use", "web_search_tool_result"):
            self._has_searched = True
        self._blocks[index] = started

    def _delta(self, index: int, delta: Json) -> None:
        block = self._blocks.get(index)
        if block is None:
            raise Malformed("the `index` of a delta names no open block")
        part = block.part
        match delta.get("type"), part:
            case "text_delta", Text():
                self.delta(part, need(delta, "text", str))
            case "text_delta", None if not self.relaying:  # the words of a block of an unknown type
                block.json["citations"] = []
                block.part = self.open(Text())
                self.delta(block.part, need(delta, "text", str))
            case "input_json_delta", Call():
                self.delta(part, need(delta, "partial_json", str))
            case "thinking_delta", Reasoning():
                self.delta(part, need(delta, "thinking", str))
            case "input_json_delta", None if block.search_input is not None:
                piece = need(delta, "partial_json", str)
                block.search_input.append(piece)
                self.charge_bytes(len(piece))
            case "signature_delta", Reasoning():
                signature = need(delta, "signature", str)
                block.json["signature"] = signature
                self.charge_bytes(len(signature))
            case "citations_delta", Text():
                self.charge_part()
                self.charge_bytes(len(dumps(delta)))
                citation = need(delta, "citation", dict)
                block.json["citations"].append(citation)
                self.mention(citation.get("url"))
            case _:
                self.charge_bytes(len(dumps(delta)))  # a fold may keep it

    def _stop_block(self, index: int) -> None:
        block = self._blocks.pop(index, None)
        if block is None:
            return
        match block.part:
            case Text():
                self._close_text(block.part, block.json["citations"])
            case Reasoning():
                self._close_reasoning(block.part, block.json)
            case Call():
                if block.json.get("input") and self.so_far(block.part) in ("", "{}"):  # it came in the block's start
                    self.delta(block.part, dumps(block.json["input"]).decode())
                self._stopped_calls.append(block.part)
            case None if block.search_input is not None:
                streamed = as_object("".join(block.search_input))
                block.json["input"] = streamed or block.json.get("input") or {}

    @cached_property
    def _enforces_schema(self) -> bool:
        """Whether the reply's end may still withdraw any of its calls. Clients run a call as soon as it is closed."""
        return self.request.format is not None or any(tool.strict for tool in self.request.client_tools())

    def _finish_stopped_calls(self) -> None:
        for call in self._stopped_calls:
            self.finish(call)
        self._stopped_calls.clear()

    def _stop(self, reason: str) -> Stop:
        """What a stop reason means. Raises if it means that the reply must be discarded."""
        has_call = self._stopped_calls or any(isinstance(block.part, Call) for block in self._blocks.values())
        if reason == _SCHEMA_FAILED and has_call:
            problem = f"the model's output did not fit its schema ({reason}), so its calls must not be run."
            raise Failure(Code.bad_reply, problem, scope="model")
        return _STOPS.get(reason) or read_stop(reason)

    def _close_text(self, part: Text, citations: list[Json]) -> None:
        """Close a text, citing each page once. A Messages citation has no range, so it covers the whole block."""
        titles = {each["url"]: maybe(each, "title", str) for each in citations if isinstance(each.get("url"), str)}
        length = len(self.so_far(part))
        part.citations = tuple(Citation(url, title or url, 0, length) for url, title in titles.items())
        self.close(part)

    def _close_reasoning(self, part: Reasoning, block: Json) -> None:
        """Close reasoning, and keep its block if it is signed. Unsigned thinking cannot be sent back."""
        if block["type"] == "thinking":
            block["thinking"] = self.so_far(part)
        part.token = maybe(block, "signature", str) or maybe(block, "data", str)
        if part.token:
            part.original = block
        self.close(part)

    def _read_search_result(self, result: Json) -> None:
        """Make one part of a result and its use, which may have come in an earlier reply."""
        use_id = need(result, "tool_use_id", str)
        use = self._uses.pop(use_id, None)
        part = search.read_pair(use or self._paused_uses.get(use_id, {}), result)
        part.token = None
        part.original = [use, result] if use else [result]
        self.close(self.open(part))

    @cached_property
    def _paused_uses(self) -> dict[str, Json]:
        """The searches that an earlier reply began, by id. They came back in the history."""
        earlier = (part.original for part in self.request.parts() if isinstance(part, Reasoning) and part.original)
        return {use["id"]: use for use in earlier if isinstance(use.get("id"), str)}

    def _finish(self) -> None:
        """End the reply, and settle the blocks that never stopped and the searches that have no result."""
        ending = self._ending or {}
        stop = self._stop(ending.get("stop_reason", ""))
        for index, block in list(self._blocks.items()):
            part = block.part
            if isinstance(part, Call) and self._ending is None:
                super().at_eof()
            if isinstance(part, Call) and stop in ("length", "refusal"):
                part.cut = True
            else:
                self._stop_block(index)
        self._finish_stopped_calls()
        for use_id, use in self._uses.items():
            if ending.get("stop_reason") in ("pause_turn", "tool_use"):
                # The result opens the next reply. Until then the block travels as reasoning does: whole and unseen.
                self.close(self.open(Reasoning(original=use)))
            else:
                action = read_action(maybe(use, "input", dict) or {})
                self.close(self.open(Search(use_id, action, error="unavailable")))
        self.end(stop, maybe(ending, "stop_sequence", str))

    def _read_usage(self, holder: Json) -> None:
        """Update the usage with the counts that `holder` gives. One that is missing or zero keeps its value."""
        usage = maybe(holder, "usage", dict) or {}
        keys = ["output_tokens"]
        # After a search the input counts add up all the internal rounds, and no longer measure the context.
        if not (self._has_searched and self.usage.input):
            keys += _INPUT_COUNTS
        counts = self._token_counts
        for key in keys:
            if type(usage.get(key)) is int and usage[key]:
                counts[key] = usage[key]
        self.usage = Usage(
            input=sum(counts.get(key, 0) for key in _INPUT_COUNTS),
            cached=counts.get("cache_read_input_tokens", 0),
            cache_write=counts.get("cache_creation_input_tokens", 0),
            output=counts.get("output_tokens", 0),
        )
