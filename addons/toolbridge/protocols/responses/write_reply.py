"""Writes a reply as a Responses stream."""

import time
from dataclasses import dataclass, field

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End, Output, Usage
from toolbridge.model.json import Json, present
from toolbridge.model.parts import Call, Compaction, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.protocols.base.writing import ReplyWriter
from toolbridge.protocols.responses import calls, search

# Codex acts on these. Any other code it retries five times, except `invalid_prompt`, which it shows once.
_UNDERSTOOD = ("context_length_exceeded", "insufficient_quota", "rate_limit_exceeded", "usage_not_included")
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "pause": "max_messages", "refusal": "content_filter"}


@dataclass(slots=True)
class _Message:
    """A message that is being written. Adjacent texts share one, since Messages splits an answer at each citation."""

    texts: list[str] = field(default_factory=list)
    length: int = 0  # of those texts together
    annotations: list[Json] = field(default_factory=list)


class ResponsesWriter(ReplyWriter):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.response: Json = {}  # set once the stream has begun
        self.output: list[Json] = []
        self.sequence = 0
        self._parallel = request.parallel is not False
        self._at: Json = {}  # the keys of the open item's events
        self._message: _Message | None = None
        self._summarising = False  # a reasoning item is open

    def open(self, part: Output) -> None:
        """Announce a call. Other parts get their item only once they have something to put in it."""
        if isinstance(part, Call):
            item = calls.write_call(part, "")
            self._add(calls.ID_PREFIXES[item["type"]], item | {"status": "in_progress"})

    def delta(self, part: Output, text: str) -> None:
        match part:
            case Text():
                if self._message is None:
                    self._begin_message()
                self.emit("response.output_text.delta", {**self._at, "content_index": 0, "delta": text, "logprobs": []})
            case Call(tool=tool) if tool.kind in calls.STREAMS:
                stream, _ = calls.STREAMS[tool.kind]
                self.emit(f"{stream}.delta", {**self._at, "delta": text})
            case Reasoning():
                if not self._summarising:
                    self._add("rs", {"type": "reasoning", "summary": []})
                    self._summarising = True
                    self._summary("part.added", part={"type": "summary_text", "text": ""})
                self._summary("text.delta", delta=text)

    def close(self, part: Output) -> None:
        match part:
            case Text() if part.text or part.citations:
                self._close_text(part)
            case Call():
                self._close_call(part)
            case Reasoning() if self._summarising:
                self._close_summary(part)
            case Reasoning(token=str(token)):
                self._carry(token)
            case Search():
                self._write_search(part)
            case Compaction():
                self._add("cmp", {"type": "compaction", "encrypted_content": part.token})
                self._done({})

    def end(self, end: End) -> None:
        self.begin()
        self._end_message()
        reason = _INCOMPLETE_REASONS.get(end.stop)
        status = "incomplete" if reason else "completed"
        details = {"reason": reason} if reason else None
        final = {
            "status": status,
            "output": self.output,
            "incomplete_details": details,
            "usage": write_usage(end.usage),
        }
        self.emit(f"response.{status}", {"response": self.response | final})

    def fail(self, failure: Failure) -> None:
        self.begin()
        code = "server_error" if failure.transient else "invalid_prompt"
        own = failure.code is Code.upstream_error and not failure.foreign
        if failure.kind and (own or failure.kind in _UNDERSTOOD):
            code = failure.kind
        error = (failure.upstream_body or {}).get("error", {}) | {"code": code, "message": str(failure)}
        self.emit("response.failed", {"response": self.response | {"status": "failed", "error": error}})

    def keep_alive(self) -> None:
        self.begin()
        self.emit("response.in_progress", {"response": self.response})  # Codex does not count a comment

    def begin(self) -> None:
        """Write the frames that begin a stream, if it has not begun."""
        if self.response:
            return
        self.response = {
            "id": self.mint("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "model": self.model,
            "status": "in_progress",
            "output": [],
            "error": None,
            "incomplete_details": None,
            "parallel_tool_calls": self._parallel,
            "tool_choice": "auto",
            "tools": [],
        }
        self.emit("response.created", {"response": self.response})
        self.emit("response.in_progress", {"response": self.response})

    def emit(self, kind: str, fields: Json) -> None:
        """Write one frame, with the next sequence number."""
        self.frames.append({"type": kind, "sequence_number": self.sequence, **fields})
        self.sequence += 1

    def _add(self, prefix: str, item: Json) -> None:
        """Announce the next item, after ending the message before it. Its id begins with `prefix`."""
        self.begin()
        self._end_message()
        index = len(self.output)
        self.output.append({"id": self.mint(prefix, index), **item})
        self._at = {"item_id": self.output[-1]["id"], "output_index": index}
        self.emit("response.output_item.added", {"output_index": index, "item": self.output[-1]})

    def _done(self, fields: Json) -> None:
        """Complete the latest item with `fields`."""
        self.output[-1] = self.output[-1] | fields
        self.emit("response.output_item.done", {"output_index": len(self.output) - 1, "item": self.output[-1]})

    def _carry(self, token: str) -> None:
        """Write an empty reasoning item, whose encrypted content the client will send back."""
        self._add("rs", {"type": "reasoning", "summary": []})
        self._done({"encrypted_content": token})

    def _summary(self, kind: str, **fields: object) -> None:
        self.emit(f"response.reasoning_summary_{kind}", {**self._at, "summary_index": 0, **fields})

    def _content(self, kind: str, **fields: object) -> None:
        self.emit(f"response.{kind}", {**self._at, "content_index": 0, **fields})

    def _close_call(self, call: Call) -> None:
        """Complete a call. One that was cut gets no `done` frame, on which Codex would run it."""
        item = calls.write_call(call, call.arguments)
        if call.cut:
            self.output[-1] = self.output[-1] | item | {"status": "incomplete"}
            return
        if call.tool.kind in calls.STREAMS:
            stream, key = calls.STREAMS[call.tool.kind]
            self.emit(f"{stream}.done", {**self._at, "name": call.tool.name, key: call.arguments})
        self._done(item | {"status": "completed"})

    def _close_summary(self, part: Reasoning) -> None:
        summary = {"type": "summary_text", "text": part.text}
        self._summary("text.done", text=part.text)
        self._summary("part.done", part=summary)
        self._summarising = False
        self._done(present(summary=[summary], encrypted_content=part.token))

    def _write_search(self, part: Search) -> None:
        if part.token:  # Codex keeps nothing of a search item that could hold it
            self._carry(part.token)
        item = search.write_item(part)
        self._add("ws", item | {"status": "in_progress"})
        self.emit("response.web_search_call.in_progress", self._at)
        self.emit("response.web_search_call.searching", self._at)
        if not part.error:
            self.emit("response.web_search_call.completed", self._at)
        self._done(item)

    def _begin_message(self) -> _Message:
        self._add("msg", {"type": "message", "role": "assistant", "status": "in_progress", "content": []})
        self._content("content_part.added", part=_output_text("", []))
        self._message = _Message()
        return self._message

    def _close_text(self, part: Text) -> None:
        """Add a text and its citations to the message, which stays open for the next text unless it has a phase."""
        message = self._message or self._begin_message()
        for url, title, start, end in part.citations:
            span = {"start_index": message.length + start, "end_index": message.length + end}
            annotation = {"type": "url_citation", "url": url, "title": title, **span}
            index = len(message.annotations)
            self._content("output_text.annotation.added", annotation_index=index, annotation=annotation)
            message.annotations.append(annotation)
        message.texts.append(part.text)
        message.length += len(part.text)
        if part.phase:
            self._end_message(part.phase)

    def _end_message(self, phase: str | None = None) -> None:
        """Complete the open message, if there is one."""
        if self._message is None:
            return
        part = _output_text("".join(self._message.texts), self._message.annotations)
        self._message = None
        self._content("output_text.done", text=part["text"], logprobs=[])
        self._content("content_part.done", part=part)
        self._done(present(status="completed", content=[part], phase=phase))


def _output_text(text: str, annotations: list[Json]) -> Json:
    return {"type": "output_text", "text": text, "annotations": annotations, "logprobs": []}


def write_usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": usage.cache_write},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input + usage.output,
    }
