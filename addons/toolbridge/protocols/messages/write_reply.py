"""Writes a reply as a Messages stream."""

from toolbridge.model.errors import Failure
from toolbridge.model.events import End, Output, Stop, Usage
from toolbridge.model.json import Json, SurrogateFilter, dumps, present
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.protocols.base.writing import LONGEST_QUOTE, ReplyWriter, arguments_object, wrap_broken
from toolbridge.protocols.messages import fetch, fold, search
from toolbridge.protocols.messages.errors import write_error

_STOP_REASONS: dict[Stop, str] = {
    "done": "end_turn",
    "length": "max_tokens",
    "refusal": "refusal",
    "sequence": "stop_sequence",
    "pause": "pause_turn",
}
_THINKING = {"type": "thinking", "thinking": "", "signature": ""}


class MessagesWriter(ReplyWriter):
    """Starts the block of a text or of reasoning only at its first delta, so that an empty part makes no block."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._begun = False
        self._index = -1
        self._surrogates = SurrogateFilter()  # the SDK cannot parse a lone one
        self._current: Output | None = None  # the part whose block has started

    def open(self, part: Output) -> None:
        if isinstance(part, Call):
            self._surrogates = SurrogateFilter()
            block = {"type": "tool_use", "id": part.id, "name": part.tool.name, "input": {}}
            self._start(part, block | present(toolset_name=part.tool.namespace))

    def delta(self, part: Output, text: str) -> None:
        match part:
            case Text():
                if part is not self._current:
                    self._start(part, {"type": "text", "text": ""})
                self._delta({"type": "text_delta", "text": text})
            case Call():
                if part.broken:
                    text = dumps(wrap_broken(text)).decode()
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
                arguments_object(part)  # raises before the client can run a call that it cannot parse
                self._stop()
            case Reasoning() if part is self._current:
                self._delta({"type": "signature_delta", "signature": part.token or ""})
                self._stop()
            case Reasoning() if part.original or part.token:
                self._write_block(part.original or _THINKING | {"signature": part.token})
            case Search():
                if part.token and not part.sources:  # no result to carry it
                    self._write_block(_THINKING | {"signature": part.token})
                for block in search.write_pair(part, self.mint("srvtoolu", self._index + 1)):
                    self._write_block(block)
            case Fetch():
                for block in fetch.write_pair(part, self.mint("srvtoolu", self._index + 1)):
                    self._write_block(block)

    def end(self, end: End) -> None:
        self._begin()
        reason = _STOP_REASONS[end.stop]
        if self.called and end.stop == "done":
            reason = "tool_use"
        usage = _usage(end.usage)
        if self.searches or self.fetches:
            usage["server_tool_use"] = {"web_search_requests": self.searches, "web_fetch_requests": self.fetches}
        delta = {"stop_reason": reason, "stop_sequence": end.sequence}
        self.frames += [{"type": "message_delta", "delta": delta, "usage": usage}, {"type": "message_stop"}]

    def fail(self, failure: Failure) -> None:
        _, body = write_error(failure)
        self.frames.append(body)

    def keep_alive(self) -> None:
        self._begin()
        self.frames.append({"type": "ping"})

    def _begin(self) -> None:
        """Write `message_start`, if the stream has not begun."""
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

    def _write_block(self, block: Json) -> None:
        """Write a complete block: its start, its deltas and its stop."""
        self._begin()
        self._index += 1
        self.frames += fold.unfold_block(self._index, block)


def _citations(text: Text) -> list[Json]:
    """A text's citations. Each quotes the start of its range in place of offsets, and duplicates are left out."""
    cited = dict.fromkeys(
        (url, title, text.text[start : min(end, start + LONGEST_QUOTE)]) for url, title, start, end in text.citations
    )
    return [
        {"type": "web_search_result_location", "url": url, "title": title, "cited_text": span, "encrypted_index": ""}
        for url, title, span in cited
    ]


def _usage(usage: Usage) -> Json:
    """The usage as Messages counts it, where `input_tokens` leaves out what the cache read or wrote."""
    return {
        "input_tokens": max(0, usage.input - usage.cached - usage.cache_write),
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
    }
