import time
from collections import defaultdict

from toolbridge.model.errors import Failure
from toolbridge.model.events import End, Output
from toolbridge.model.json import Json, maybe, need, objects, present
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.writing import Relay, ReplyWriter, Restorer
from toolbridge.protocols.chat.deltas import CallNumbers, split_content
from toolbridge.protocols.openai_shared.errors import write_error
from toolbridge.wire.sse import DONE

_FINISH_REASONS = {"length": "length", "pause": "length", "refusal": "content_filter"}


class ChatWriter(ReplyWriter):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.head: Json = {}  # what every chunk repeats, once the stream has begun
        self._report_usage = request.report_usage
        self._calls = 0
        self._details = 0
        self._length = 0
        self._last = ""  # the text's last character
        self._gap = ""  # between the texts of two rounds, which share one `content`
        self._annotations: list[Json] = []

    def open(self, part: Output) -> None:
        if isinstance(part, Call):
            self._calls += 1
            self._fragment(part, {"name": part.tool.name}, "", id=part.id, type=part.tool.kind)

    def delta(self, part: Output, text: str) -> None:
        match part:
            case Text():
                gap, self._gap = self._gap, ""
                self._length += len(gap)
                self._chunk({"content": gap + text})
            case Call():
                self._fragment(part, {}, text)
            case Reasoning():
                self._chunk({"reasoning_content": text})

    def close(self, part: Output) -> None:
        if isinstance(part, Search) and part.findings is not None and self._last.strip():
            self._gap = "\n\n"
        match part:
            case Text():
                for url, title, start, end in part.citations:
                    cited = {
                        "url": url,
                        "title": title,
                        "start_index": self._length + start,
                        "end_index": self._length + end,
                    }
                    self._annotations.append({"type": "url_citation", "url_citation": cited})
                self._length, self._last = self._length + len(part.text), part.text[-1:]
            case Reasoning(token=str(token)) | Search(token=str(token)):
                # Chat has no opaque field of its own. Clients that keep reasoning know this one, OpenRouter's.
                detail = {"type": "reasoning.encrypted", "data": token, "index": self._details}
                self._chunk({"reasoning_details": [detail]})
                self._details += 1

    def end(self, end: End) -> None:
        if self._annotations:  # in one chunk: the SDK can join lists only by `index`
            self._chunk({"annotations": self._annotations})
        self._chunk({}, _FINISH_REASONS.get(end.stop) or ("tool_calls" if self.called else "stop"))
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
        self.frames.append({"error": write_error(failure)[1]["error"]})

    def keep_alive(self) -> None:
        self._chunk({})

    def _fragment(self, call: Call, spec: Json, text: str, **fields: str) -> None:
        kind = call.tool.kind
        inner = spec | {"input" if kind == "custom" else "arguments": text}
        self._chunk({"tool_calls": [{"index": self._calls - 1, **fields, kind: inner}]})

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> None:
        if not self.head:
            self.head = {
                "id": self.mint("chatcmpl"),
                "object": "chat.completion.chunk",
                "created": int(time.time()),
                "model": self.model,
            }
            delta = self._first(delta)
        self.frames.append({**self.head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    def _first(self, delta: Json) -> Json:
        return {"role": "assistant", "content": None, **delta}


class ChatRelay(Relay, ChatWriter):
    """Also evens out the vendors' quirks that the official SDK cannot put together."""

    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request, restorer)
        self._numbers: defaultdict[object, CallNumbers] = defaultdict(CallNumbers)
        self._ids: set[object] = set()  # the calls, by choice and number, whose id has gone out
        self._names: set[object] = set()
        self._finished = False
        self._may_remark = request.search is not None
        self._withheld_reason: str | None = None  # the finish reason, while a remark may still have to precede it

    def relay(self, frame: Json) -> None:
        if frame.get("model"):
            frame["model"] = self.model
        if not self.head and frame.get("id"):
            self.head = present(**{key: frame.get(key) for key in ("id", "object", "created", "model")})
        for choice in frame.get("choices") or ():
            if self._may_remark and choice.get("finish_reason") and not choice.get("index"):
                self._withheld_reason, choice["finish_reason"] = choice["finish_reason"], None
            self._finished |= bool(choice.get("finish_reason"))
            delta = maybe(choice, "delta", dict) or maybe(choice, "message", dict) or {}
            if isinstance(delta.get("content"), list):
                thinking, delta["content"] = split_content(delta["content"])
                delta |= present(reasoning_content=thinking or None)
            for fragment in objects(delta, "tool_calls"):
                self._restore(fragment, choice.get("index") or 0)
            if (legacy := maybe(delta, "function_call", dict)) and maybe(legacy, "name", str):
                legacy["name"] = self.restorer.tool(ToolName(legacy["name"])).name
        self.frames.append(frame)

    def end(self, end: End) -> None:
        if end.remark:
            self._chunk({"content": end.remark})
        if self._withheld_reason:
            self._chunk({}, self._withheld_reason)
        elif not self._finished:
            self._chunk({}, "tool_calls" if self._names else "stop")
        self.frames.append(DONE)

    def _first(self, delta: Json) -> Json:
        return delta  # the upstream's first chunk will give the role

    def _restore(self, fragment: Json, choice: object) -> None:
        fragment["index"] = self._numbers[choice].of(fragment)
        key, custom = (choice, fragment["index"]), bool(fragment.get("custom"))
        spec = maybe(fragment, "function", dict) or maybe(fragment, "custom", dict) or {}
        if key not in self._ids:
            self._ids.add(key)
            fragment |= {
                "id": self.restorer.call_id(fragment.get("id") or ""),
                "type": "custom" if custom else "function",
            }
        elif fragment.get("id"):
            del fragment["id"]  # the SDK would append it to the first
        if spec.get("name") and key in self._names:
            del spec["name"]
        elif spec.get("name"):
            self._names.add(key)
            wire = ToolName(need(spec, "name", str), kind="custom" if custom else "function")
            spec["name"] = self.restorer.tool(wire).name
