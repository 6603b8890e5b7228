"""Writes a reply as a stream of Chat chunks."""

import time

from toolbridge.model.errors import Failure
from toolbridge.model.events import End, Output
from toolbridge.model.json import Json
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.protocols.base.writing import ReplyWriter
from toolbridge.protocols.openai_shared.errors import write_error
from toolbridge.wire.sse import DONE

_FINISH_REASONS = {"length": "length", "pause": "length", "refusal": "content_filter"}


class ChatWriter(ReplyWriter):
    """Joins a reply's texts and moves their citations to match, since Chat has one `content` for them all."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.head: Json = {}  # what every chunk repeats, once the stream has begun
        self._report_usage = request.report_usage
        self._call_count = 0
        self._detail_count = 0
        self._content_length = 0
        self._last_character = ""
        self._gap = ""  # between the texts of two rounds, which share one `content`
        self._annotations: list[Json] = []

    def open(self, part: Output) -> None:
        if isinstance(part, Call):
            self._call_count += 1
            self._fragment(part, {"name": part.tool.name}, "", id=part.id, type=part.tool.kind)

    def delta(self, part: Output, text: str) -> None:
        match part:
            case Text():
                self._chunk({"content": self._gap + text})
                self._content_length += len(self._gap)
                self._gap = ""
            case Call():
                self._fragment(part, {}, text)
            case Reasoning():
                self._chunk({"reasoning_content": text})

    def close(self, part: Output) -> None:
        if isinstance(part, Search) and part.findings is not None and self._last_character.strip():
            self._gap = "\n\n"
        match part:
            case Text():
                for url, title, start, end in part.citations:
                    cited = {
                        "url": url,
                        "title": title,
                        "start_index": self._content_length + start,
                        "end_index": self._content_length + end,
                    }
                    self._annotations.append({"type": "url_citation", "url_citation": cited})
                self._content_length += len(part.text)
                self._last_character = part.text[-1:]
            case Reasoning(token=str(token)) | Search(token=str(token)):
                # Chat has no opaque field of its own. Clients that keep reasoning know this one, OpenRouter's.
                detail = {"type": "reasoning.encrypted", "data": token, "index": self._detail_count}
                self._chunk({"reasoning_details": [detail]})
                self._detail_count += 1

    def end(self, end: End) -> None:
        if self._annotations:  # in one chunk: the SDK can join lists only by `index`
            self._chunk({"annotations": self._annotations})
        usual_reason = "tool_calls" if self.called else "stop"
        self._chunk({}, _FINISH_REASONS.get(end.stop, usual_reason))
        if self._report_usage:
            usage = {
                "prompt_tokens": end.usage.input,
                "completion_tokens": end.usage.output,
                "total_tokens": end.usage.input + end.usage.output,
                "prompt_tokens_details": {"cached_tokens": end.usage.cached},
                "completion_tokens_details": {"reasoning_tokens": end.usage.reasoning},
            }
            self.frames.append(self.head | {"choices": [], "usage": usage})
        self.frames.append(DONE)

    def fail(self, failure: Failure) -> None:
        _, body = write_error(failure)
        self.frames.append({"error": body["error"]})

    def keep_alive(self) -> None:
        self._chunk({})

    def _fragment(self, call: Call, spec: Json, text: str, **fields: str) -> None:
        """Write a piece of the latest call. `spec` goes beside its arguments, and `fields` beside its index."""
        kind = call.tool.kind
        inner = spec | {"input" if kind == "custom" else "arguments": text}
        self._chunk({"tool_calls": [{"index": self._call_count - 1, **fields, kind: inner}]})

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> None:
        if not self.head:
            self.head = {
                "id": self.mint("chatcmpl"),
                "object": "chat.completion.chunk",
                "created": int(time.time()),
                "model": self.model,
            }
            delta = self._first_delta(delta)
        self.frames.append({**self.head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    def _first_delta(self, delta: Json) -> Json:
        """Add what the first delta of a stream must say."""
        return {"role": "assistant", "content": None, **delta}
