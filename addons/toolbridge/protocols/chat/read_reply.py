from collections import Counter
from dataclasses import dataclass

from toolbridge.model.events import Stop
from toolbridge.model.json import Json, Malformed, as_text, dumps, maybe, need, objects, scalar
from toolbridge.model.parts import Call, Citation, Reasoning, Text
from toolbridge.model.request import Request
from toolbridge.model.text import GrowingText
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.chat.deltas import CallNumbers, add_details, signature_key, split_content
from toolbridge.protocols.chat.think import ThinkTags
from toolbridge.protocols.openai_shared.usage import read_usage
from toolbridge.wire.errors import upstream_failure

_STOPS: dict[object, Stop] = {
    "length": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
}
_BROKEN_OFF = ("error", "abort", "aborted", "network_error", "insufficient_system_resource")


@dataclass(slots=True, eq=False)
class _Draft:
    """A call, which waits here until it has a name and an id or arguments."""

    id: str = ""
    name: str = ""
    custom: bool = False
    arguments: str = ""
    signature: Json | None = None
    call: Call | None = None
    namesakes_before: int = 0


class ChatReader(ReplyReader):
    def __init__(self, request: Request, relaying: bool, amending: bool) -> None:
        super().__init__(request, relaying, amending)
        self._prose: Text | Reasoning | None = None
        self._reasoning_field: str | None = None
        self._opaque: Json = {}  # reasoning that has no text, on its way to the next Reasoning part
        self._tags = ThinkTags()
        self._said = GrowingText()
        self._citations: dict[Citation, None] = {}
        self._numbers = CallNumbers()
        self._drafts: list[_Draft] = []
        self._calls_by_name: Counter[str] = Counter()
        self._finishes: dict[object, str | None] = {}  # by choice
        self._refused = False

    def read(self, frame: Json) -> None:
        if frame.get("error") or frame.get("type") == "error" or frame.get("object") == "error":
            raise upstream_failure(frame)
        self.start(frame.get("id"))
        if frame.get("usage"):
            self.usage = read_usage(need(frame, "usage", dict))
        for choice in objects(frame, "choices"):
            if choice.get("error"):
                raise upstream_failure({"error": choice["error"]})
            index = scalar(choice, "index") or 0
            if index == 0:
                self._delta(maybe(choice, "delta", dict) or self._unsaid(maybe(choice, "message", dict) or {}))
            if not self._finishes.get(index):
                self._finishes[index] = scalar(choice, "finish_reason")

    def at_eof(self) -> None:
        if not self._finishes or not all(self._finishes.values()):
            super().at_eof()
        self._finish()

    def at_done(self) -> None:
        for draft in self._drafts:
            self._open_call(draft)
        open_calls = (draft.call for draft in self._drafts if draft.call and self.is_open(draft.call))
        if not self._finishes or not (self._finishes.get(0) or all(map(self.is_whole, open_calls))):
            super().at_eof()
        self._finish()

    def _delta(self, delta: Json) -> None:
        """Nearly every delta has one thing to say, however many empty fields come with it."""
        said = [key for key, value in delta.items() if value and key != "role"]
        key = said[0] if len(said) == 1 else None
        if key == "content" and isinstance(delta[key], str):
            self._content(delta[key])
        elif key == "tool_calls":
            for fragment in objects(delta, key):
                self._fragment(fragment)
        elif key in ("reasoning_content", "reasoning"):
            self._think(need(delta, key, str), key)
        else:
            self._any_delta(delta)

    def _any_delta(self, delta: Json) -> None:
        thinking, text = split_content(delta.get("content"))
        if details := objects(delta, "reasoning_details"):
            self.charge_bytes(len(dumps(details)))
            add_details(self._opaque.setdefault("reasoning_details", []), details)
        if delta.get("extra_content"):
            self._opaque["extra_content"] = delta["extra_content"]
        field = next((key for key in ("reasoning_content", "reasoning") if delta.get(key)), None)
        if field:
            self._think(need(delta, field, str), field)
        elif thinking:
            self._think(thinking, "thinking")
        elif details:
            texts = (maybe(detail, "text", str) or maybe(detail, "summary", str) or "" for detail in details)
            self._think("".join(texts), None)

        self._content(text)
        if refusal := maybe(delta, "refusal", str):
            self._refused = True
            self._say(refusal)
        for note in objects(delta, "annotations"):
            if cited := maybe(note, "url_citation", dict):
                url, title = need(cited, "url", str), maybe(cited, "title", str)
                start, end = (max(0, maybe(cited, key, int) or 0) for key in ("start_index", "end_index"))
                self.mention(url)
                self._citations[self.citation(url, title, start, end)] = None
        for fragment in objects(delta, "tool_calls"):
            self._fragment(fragment)
        if delta.get("function_call"):
            self._fragment({"function": need(delta, "function_call", dict)})

    def _unsaid(self, message: Json) -> Json:
        """Some servers end with the whole message in place of a delta. This is what it adds."""
        if not message:
            return message
        text = split_content(message.get("content"))[1]
        calls = []
        for number, call in enumerate(objects(message, "tool_calls")):
            function = need(call, "function", dict)
            sent = self._drafts[number].arguments if number < len(self._drafts) else ""
            if sent and isinstance(whole := function.get("arguments"), str):
                function = function | {"arguments": whole[len(sent) :] if whole.startswith(sent) else ""}
            calls.append(call | {"index": call.get("index", number), "function": function})
        news = {} if self._prose or self._drafts else message
        return news | {"content": self._said.unsaid(text), "tool_calls": calls}

    # Text and reasoning

    def _content(self, text: str) -> None:
        if not text:
            return
        self._said.add(text)
        if not self._tags.past:
            thinking, text = self._tags.feed(text)
            self._think(thinking, None)
        self._say(text)

    def _say(self, text: str) -> None:
        if text:
            self.delta(self._prose if isinstance(self._prose, Text) else self._switch(Text()), text)

    def _think(self, text: str, field: str | None) -> None:
        if text:
            self.delta(self._prose if isinstance(self._prose, Reasoning) else self._switch(Reasoning()), text)
            self._reasoning_field = field or self._reasoning_field

    def _switch[P: (Text, Reasoning)](self, part: P) -> P:
        self._close_prose(with_opaque=isinstance(part, Text))
        self._prose = self.open(part)
        return part

    def _close_prose(self, with_opaque: bool) -> None:
        if isinstance(self._prose, Text):
            self._prose.citations, self._citations = tuple(self._citations), {}
            self.close(self._prose)
            self._prose = None
        if self._prose or (with_opaque and self._opaque):
            part = self._prose or self.open(Reasoning())
            text = {self._reasoning_field: self.so_far(part)} if self._prose and self._reasoning_field else {}
            part.original, self._opaque, self._prose = (text | self._opaque) or None, {}, None
            self.close(part)

    def _flush_tags(self, before_call: bool = False) -> None:
        thinking, text = self._tags.flush()
        self._think(thinking, None)
        self._say("" if before_call and text.isspace() else text)  # as a block of its own, Anthropic would reject it

    # Calls

    def _fragment(self, fragment: Json) -> None:
        number = self._numbers.of(fragment)
        if number == len(self._drafts):
            self.charge_item()
            self._flush_tags(before_call=True)
            if self._drafts:
                self._settle(self._drafts[-1])
            self._drafts.append(_Draft())
        draft = self._drafts[number]
        if fragment.get("extra_content"):  # Gemini's signature, which must go back on the same call
            draft.signature = fragment["extra_content"]
        spec = maybe(fragment, "function", dict) or maybe(fragment, "custom", dict) or {}
        text = as_text(spec.get("arguments", spec.get("input")))
        arguments, draft.arguments = draft.arguments, ""
        arguments += text  # with one reference, this extends the string in place
        draft.arguments = arguments
        if draft.call is None:
            self.charge_bytes(len(text))
            draft.id = draft.id or maybe(fragment, "id", str) or ""
            draft.name = draft.name or (maybe(spec, "name", str) or "").strip()
            draft.custom |= bool(fragment.get("custom"))
            if draft.id and (number == 0 or self._drafts[number - 1].call):
                self._open_call(draft)
        elif self.is_open(draft.call):
            self.delta(draft.call, text)
        elif text.strip():
            raise Malformed(f"the arguments for `{draft.name}` go on after their end")

    def _open_call(self, draft: _Draft) -> None:
        if draft.name and draft.call is None:
            draft.namesakes_before = self._calls_by_name[draft.name]
            self._calls_by_name[draft.name] += 1
            self._keep_signature(draft)
            self._close_prose(with_opaque=True)
            draft.call = self.open(Call(draft.id, ToolName(draft.name, kind="custom" if draft.custom else "function")))
            self.delta(draft.call, draft.arguments)

    def _keep_signature(self, draft: _Draft) -> None:
        if draft.signature:
            key = signature_key(draft.name, draft.namesakes_before)
            self._opaque.setdefault("tool_calls", {})[key], draft.signature = draft.signature, None

    def _settle(self, draft: _Draft) -> None:
        """Nothing marks the end of a call, but one whose JSON is whole need not hold up the next."""
        if draft.call and self.is_open(draft.call) and self.is_whole(draft.call):
            self.close(draft.call)

    def _finish(self) -> None:
        reason = self._finishes.get(0)
        if reason in _BROKEN_OFF:
            raise upstream_failure(f"the upstream broke off its reply with the finish reason `{reason}`")
        stop = _STOPS.get(reason, "refusal" if self._refused else "done")
        if self._tags.unclosed and stop == "done" and not self._drafts:
            self._say(self._said.read())  # the model was not cut short, so the tag was a word of its answer
        else:
            self._flush_tags()
        for draft in self._drafts:
            self._open_call(draft)
            self._keep_signature(draft)
        if self._drafts and stop == "done" and not any(draft.call for draft in self._drafts):
            raise Malformed("its tool call has no name")
        # Only a call needs its signature back, and Claude Code takes a last block for the answer.
        self._close_prose(with_opaque=bool(self._drafts))
        if self._citations:  # they came after their text was closed
            self.close(self.open(Text(citations=tuple(Citation(*cited[:2]) for cited in self._citations))))
        self.end(stop)
