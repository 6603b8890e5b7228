"""Reads a Chat stream.

Each chunk has a delta for each choice, and only the first choice is translated. This module takes a delta apart and
ends the reply. `read_prose` and `read_calls` make the parts.
"""

import weakref

from toolbridge.model.events import Stop
from toolbridge.model.json import Json, Malformed, maybe, need, objects, scalar
from toolbridge.model.request import Request
from toolbridge.model.text import GrowingText
from toolbridge.protocols.base.endings import read_stop
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.chat.deltas import REASONING_FIELDS, split_content
from toolbridge.protocols.chat.read_calls import CallReader
from toolbridge.protocols.chat.read_prose import ProseReader
from toolbridge.protocols.openai_shared.usage import read_usage
from toolbridge.wire.errors import holds_error, upstream_failure

_REASONING_FIELDS = frozenset(REASONING_FIELDS)
# The fields of a chunk that holds nothing but text, as OpenAI sends it.
_USUAL_FIELDS = frozenset(
    ["id", "object", "created", "model", "service_tier", "system_fingerprint", "choices", "usage", "obfuscation"]
)
_USUAL_IN_CHOICE = frozenset(["index", "delta", "logprobs", "finish_reason"])


class ChatReader(ReplyReader):
    def __init__(self, request: Request, relaying: bool, awaits_citations: bool) -> None:
        super().__init__(request, relaying, awaits_citations)
        # Weak references, since a cycle would keep the whole request in memory until the next garbage collection.
        self._prose = ProseReader(weakref.proxy(self))
        self._calls = CallReader(weakref.proxy(self), self._prose)
        self._content = GrowingText()
        self._refused = False
        self._finish_reasons: dict[object, object] = {}  # by choice. It is None until the choice has finished.
        self._vendors_reason: object = None  # OpenRouter gives it beside its own

    def read(self, frame: Json) -> None:
        if holds_error(frame) or frame.get("type") == "error" or frame.get("object") == "error":
            raise upstream_failure(frame)
        self.start(frame.get("id"))
        for choice in objects(frame, "choices"):
            self._read_choice(choice)
        if frame.get("usage"):
            self.usage = read_usage(need(frame, "usage", dict))
        elif "x_groq" in frame:
            self._read_usage_in(maybe(frame, "x_groq", dict) or {})

    def more_text(self, frame: Json) -> str | None:
        choices = frame.get("choices")
        if not self._prose.has_open_text or type(choices) is not list or len(choices) != 1:
            return None
        if not _USUAL_FIELDS.issuperset(frame) or frame.get("usage") or frame.get("object") == "error":
            return None
        [choice] = choices
        if type(choice) is not dict or not _USUAL_IN_CHOICE.issuperset(choice):
            return None
        delta = choice.get("delta")
        if choice.get("index") or choice.get("finish_reason") or type(delta) is not dict or len(delta) != 1:
            return None
        text = delta.get("content")
        return text if type(text) is str else None

    def read_more_text(self, text: str) -> None:
        if text:
            self._content.add(text)
            self._prose.say(text)

    def at_eof(self) -> None:
        """End the reply if every choice has finished, even though `[DONE]` has not come."""
        if not self._finish_reasons or not all(self._finish_reasons.values()):
            super().at_eof()
        self._finish()

    def at_done(self) -> None:
        """End the reply. With no finish reason, it is complete only if no call stops in the middle."""
        self._calls.open_the_rest()
        is_complete = self._finish_reasons.get(0) or self._calls.are_all_whole()
        if not self._finish_reasons or not is_complete:
            super().at_eof()
        self._finish()

    def _read_choice(self, choice: Json) -> None:
        if choice.get("error"):
            raise upstream_failure({"error": choice["error"]})
        index = scalar(choice, "index") or 0
        if index == 0:
            self._read_delta(maybe(choice, "delta", dict) or self._unsaid(maybe(choice, "message", dict) or {}))
        if not self._finish_reasons.get(index):
            reason = scalar(choice, "finish_reason")
            self._finish_reasons[index] = None if reason == "null" else reason
            if index == 0:
                self._vendors_reason = choice.get("native_finish_reason")
        if "usage" in choice:  # where Kimi puts it
            self._read_usage_in(choice)

    def _read_usage_in(self, holder: Json) -> None:
        usage = maybe(holder, "usage", dict)
        if usage:
            self.usage = read_usage(usage)

    def _read_delta(self, delta: Json) -> None:
        thinking, text = split_content(delta.get("content"))
        if thinking or not _REASONING_FIELDS.isdisjoint(delta):
            self._prose.read_reasoning(delta, thinking)
        self.read_more_text(text)
        if delta.get("refusal"):
            self._prose.say(need(delta, "refusal", str))
            self._refused = True
        if delta.get("annotations"):
            self._read_annotations(objects(delta, "annotations"))
        if delta.get("tool_calls"):
            for fragment in objects(delta, "tool_calls"):
                self._calls.read(fragment)
        if delta.get("function_call"):
            self._calls.read({"function": need(delta, "function_call", dict)})

    def _read_annotations(self, annotations: list[Json]) -> None:
        for annotation in annotations:
            cited = maybe(annotation, "url_citation", dict)
            if cited:
                self._prose.cite(cited)

    def _unsaid(self, message: Json) -> Json:
        """The delta that a whole message adds to what has been read. Some servers end with one in place of a delta."""
        if not message:
            return message
        _, text = split_content(message.get("content"))
        calls = [self._calls.unsaid(number, call) for number, call in enumerate(objects(message, "tool_calls"))]
        news = {"content": self._content.unsaid(text), "tool_calls": calls}
        if self._prose.has_begun or self._calls.has_begun:
            return news
        return message | news

    def _finish(self) -> None:
        stop = self._stop()
        self._calls.open_the_rest()
        if stop == "done" and (self._calls.are_all_nameless or self._calls.has_stray_arguments):
            raise Malformed("its tool call has no name")
        self._prose.close_at_end(has_calls=self._calls.has_begun)
        self.end(stop)

    def _stop(self) -> Stop:
        stop = read_stop(self._finish_reasons.get(0))
        if stop == "done":
            stop = read_stop(self._vendors_reason)
        if stop == "done" and self._refused:
            return "refusal"
        return stop
