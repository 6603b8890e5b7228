"""Passes a Chat upstream's own chunks to a Chat client."""

from collections import defaultdict

from toolbridge.model.events import End
from toolbridge.model.json import Json, maybe, need, objects, present
from toolbridge.model.request import Request
from toolbridge.model.tools import Kind, ToolName
from toolbridge.protocols.base.writing import Relay, Restorer
from toolbridge.protocols.chat.deltas import CallNumbers, split_content
from toolbridge.protocols.chat.write_reply import ChatWriter
from toolbridge.wire.sse import DONE


class ChatRelay(Relay, ChatWriter):
    """Restores names and ids, and evens out the vendors' quirks that the official SDK cannot put together."""

    OUTPUT_COUNTS = ("usage.completion_tokens", "usage.total_tokens")

    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request, restorer)
        self._numbers: defaultdict[object, CallNumbers] = defaultdict(CallNumbers)
        self._ids: set[object] = set()  # the calls, by choice and number, whose id has gone out
        self._names: set[object] = set()  # and those whose name has
        self._finished = False
        self._may_remark = request.search is not None
        self._withheld_reason: str | None = None  # the finish reason, while a remark may still have to precede it

    def relay(self, frame: Json) -> None:
        if frame.get("model"):
            frame["model"] = self.model
        if not self.head and frame.get("id"):
            self.head = present(**{key: frame.get(key) for key in ("id", "object", "created", "model")})
        for choice in frame.get("choices") or ():
            if choice.get("finish_reason"):
                self._note_finish(choice)
            self._restore_choice(choice)
        self.frames.append(frame)

    def _note_finish(self, choice: Json) -> None:
        """Let a finish reason go out, or withhold it if a remark may still have to precede it."""
        if self._may_remark and not choice.get("index"):
            self._withheld_reason = choice["finish_reason"]
            choice["finish_reason"] = None
        else:
            self._finished = True

    def _restore_choice(self, choice: Json) -> None:
        """Turn content that came as a list into strings, and restore the calls."""
        delta = maybe(choice, "delta", dict) or maybe(choice, "message", dict) or {}
        if isinstance(delta.get("content"), list):
            thinking, text = split_content(delta["content"])
            delta["content"] = text
            if thinking:
                delta["reasoning_content"] = thinking
        for fragment in objects(delta, "tool_calls"):
            self._restore_call(fragment, choice.get("index") or 0)
        legacy = maybe(delta, "function_call", dict)
        if legacy and maybe(legacy, "name", str):
            legacy["name"] = self.restorer.tool(ToolName(legacy["name"])).name

    def end(self, end: End) -> None:
        if end.remark:
            self._chunk({"content": end.remark})
        if self._withheld_reason:
            self._chunk({}, self._withheld_reason)
        elif not self._finished:
            self._chunk({}, "tool_calls" if self._names else "stop")
        self.frames.append(DONE)

    def _first_delta(self, delta: Json) -> Json:
        return delta  # the upstream's first chunk will give the role

    def _restore_call(self, fragment: Json, choice: object) -> None:
        """Number a piece of a call, and restore its id and name. Each goes out once, as the SDK would join repeats."""
        fragment["index"] = self._numbers[choice].of(fragment)
        key = (choice, fragment["index"])
        kind: Kind = "custom" if fragment.get("custom") else "function"
        spec = maybe(fragment, "function", dict) or maybe(fragment, "custom", dict) or {}
        if key not in self._ids:
            self._ids.add(key)
            fragment["id"] = self.restorer.call_id(fragment.get("id") or "")
            fragment["type"] = kind
        elif fragment.get("id"):
            del fragment["id"]
        if not spec.get("name"):
            return
        if key in self._names:
            del spec["name"]
        else:
            self._names.add(key)
            spec["name"] = self.restorer.tool(ToolName(need(spec, "name", str), kind=kind)).name
