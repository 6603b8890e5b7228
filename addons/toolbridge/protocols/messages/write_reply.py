from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End, Output, Stop, Usage
from toolbridge.model.json import Json, SurrogateFilter, as_object, need, objects
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.writing import Relay, ReplyWriter, Restorer
from toolbridge.protocols.messages import fold, search
from toolbridge.protocols.messages.errors import write_error

_STOP_REASONS: dict[Stop, str] = {
    "done": "end_turn",
    "length": "max_tokens",
    "refusal": "refusal",
    "sequence": "stop_sequence",
    "pause": "pause_turn",
}
_LONGEST_QUOTE = 500  # characters. Without a bound, every citation could repeat the whole text.
_THINKING = {"type": "thinking", "thinking": "", "signature": ""}


class MessagesWriter(ReplyWriter):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._begun = False
        self._index = -1
        self._surrogates = SurrogateFilter()  # the SDK cannot parse a lone one
        self._current: Output | None = None  # the part whose block has started

    def open(self, part: Output) -> None:
        if isinstance(part, Call):
            self._surrogates = SurrogateFilter()
            self._start(part, {"type": "tool_use", "id": part.id, "name": part.tool.name, "input": {}})

    def delta(self, part: Output, text: str) -> None:
        match part:
            case Text():
                if part is not self._current:
                    self._start(part, {"type": "text", "text": ""})
                self._delta({"type": "text_delta", "text": text})
            case Call():
                self._delta({"type": "input_json_delta", "partial_json": self._surrogates.feed(text)})
            case Reasoning():
                if part is not self._current:
                    self._start(part, _THINKING)
                self._delta({"type": "thinking_delta", "thinking": text})

    def close(self, part: Output) -> None:
        match part:
            case Text() if part.text or part.citations:
                if part is not self._current:
                    self.delta(part, "")
                for citation in _citations(part):
                    self._delta({"type": "citations_delta", "citation": citation})
                self._stop()
            case Call(cut=False):  # a cut call gets no stop, which is what makes a client run it
                if as_object(part.arguments) is None:
                    raise Failure(Code.bad_reply, f"the arguments for `{part.tool.name}` are not a JSON object.")
                self._stop()
            case Reasoning() if part is self._current:
                self._delta({"type": "signature_delta", "signature": part.token or ""})
                self._stop()
            case Reasoning() if part.original or part.token:
                self._whole(part.original or _THINKING | {"signature": part.token})
            case Search():
                if part.token and not part.sources:  # no result to carry it
                    self._whole(_THINKING | {"signature": part.token})
                for block in search.write_pair(part, self.mint("srvtoolu", self._index + 1)):
                    self._whole(block)

    def end(self, end: End) -> None:
        self._begin()
        reason = "tool_use" if self.called and end.stop == "done" else _STOP_REASONS[end.stop]
        usage = _usage(end.usage)
        if self.searches:
            usage["server_tool_use"] = {"web_search_requests": self.searches, "web_fetch_requests": 0}
        delta = {"stop_reason": reason, "stop_sequence": end.sequence}
        self.frames += [{"type": "message_delta", "delta": delta, "usage": usage}, {"type": "message_stop"}]

    def fail(self, failure: Failure) -> None:
        self.frames.append(write_error(failure)[1])

    def keep_alive(self) -> None:
        self._begin()
        self.frames.append({"type": "ping"})

    def _begin(self) -> None:
        if not self._begun:
            self._begun = True
            message = {"id": self.mint("msg"), "type": "message", "role": "assistant", "model": self.model}
            empty: Json = {"content": [], "stop_reason": None, "stop_sequence": None, "usage": _usage(Usage())}
            self.frames.append({"type": "message_start", "message": message | empty})

    def _start(self, part: Output, block: Json) -> None:
        self._begin()
        self._index += 1
        self._current = part
        self.frames.append({"type": "content_block_start", "index": self._index, "content_block": block})

    def _delta(self, delta: Json) -> None:
        self.frames.append({"type": "content_block_delta", "index": self._index, "delta": delta})

    def _stop(self) -> None:
        self.frames.append({"type": "content_block_stop", "index": self._index})

    def _whole(self, block: Json) -> None:
        self._begin()
        self._index += 1
        self.frames += fold.unfold_block(self._index, block)


def _citations(text: Text) -> list[Json]:
    """Each quotes the start of its range, in place of offsets. Two that then differ in nothing are one."""
    cited = dict.fromkeys(
        (url, title, text.text[start : min(end, start + _LONGEST_QUOTE)]) for url, title, start, end in text.citations
    )
    return [
        {"type": "web_search_result_location", "url": url, "title": title, "cited_text": span, "encrypted_index": ""}
        for url, title, span in cited
    ]


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": max(0, usage.input - usage.cached - usage.cache_write),
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
    }


class MessagesRelay(Relay, MessagesWriter):
    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request, restorer)
        self._closing: list[Json] = []  # the frames from the stop reason on
        self._unanswered: list[str] = []  # the ids of searches whose result has not come

    def relay(self, frame: Json) -> None:
        match frame.get("type"):
            case "message_start":
                frame["message"]["model"] = self.model
            case "content_block_start":
                self.has_content = True
                self._index = frame["index"]
                self._restore(frame["content_block"])
                self._track_search(frame["content_block"])
        closes = frame.get("type") == "message_stop" or _has_stop_reason(frame)
        if closes or self._closing:
            self._closing.append(frame)
        else:
            self.frames.append(frame)

    def end(self, end: End) -> None:
        if end.early:  # at a search past `max_uses`
            for use_id in self._unanswered:
                self._whole(search.write_denial(use_id))
        if end.remark:
            self._whole({"type": "text", "text": end.remark})
        if end.early:
            MessagesWriter.end(self, end)
            return
        self.frames += self._closing
        if not self._closing or self._closing[-1].get("type") != "message_stop":
            self.frames.append({"type": "message_stop"})

    def _track_search(self, block: Json) -> None:
        if search.is_use(block):
            self._unanswered.append(block["id"])
        elif block.get("tool_use_id") in self._unanswered:
            self._unanswered.remove(block["tool_use_id"])

    def _begin(self) -> None:
        """The upstream's own `message_start` will come, and a ping may precede it."""

    def _restore(self, block: Json) -> None:
        match block:
            case {"type": "tool_use"}:
                block["name"] = self.restorer.tool(ToolName(block["name"])).name
                block["id"] = self.restorer.call_id(block.get("id") or "")
            case {"type": "tool_search_tool_result", "content": dict(content)}:
                for reference in objects(content, "tool_references"):
                    reference["tool_name"] = self.restorer.tool(ToolName(need(reference, "tool_name", str))).name


def _has_stop_reason(frame: Json) -> bool:
    return frame.get("type") == "message_delta" and bool((frame.get("delta") or {}).get("stop_reason"))
