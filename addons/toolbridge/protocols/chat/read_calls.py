"""Reads the calls of a Chat reply, whose fragments may come in any order and lack any field."""

from collections import Counter
from dataclasses import dataclass, field

from toolbridge.model.json import Json, Malformed, as_text, maybe, need
from toolbridge.model.parts import Call
from toolbridge.model.text import GrowingText
from toolbridge.model.tools import Kind, ToolName
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.chat.deltas import CallNumbers, signature_key
from toolbridge.protocols.chat.read_prose import ProseReader
from toolbridge.protocols.openai_shared.arguments import unsaid_arguments


@dataclass(slots=True, eq=False)
class _Draft:
    """What is known of a call. It becomes a part once it has a name and an id, or when the reply ends."""

    id: str = ""
    name: str = ""
    kind: Kind = "function"
    arguments: GrowingText = field(default_factory=GrowingText)
    signature: Json | None = None  # Gemini's, which must go back on the same call
    call: Call | None = None
    namesakes_before: int = 0


class CallReader:
    """Is given each fragment of a call, and opens, extends and closes the calls of `reader`."""

    def __init__(self, reader: ReplyReader, prose: ProseReader) -> None:
        self._reader = reader
        self._prose = prose
        self._numbers = CallNumbers()
        self._drafts: list[_Draft] = []
        self._calls_by_name: Counter[str] = Counter()

    @property
    def has_begun(self) -> bool:
        return bool(self._drafts)

    @property
    def are_all_nameless(self) -> bool:
        return self.has_begun and not any(draft.name for draft in self._drafts)

    @property
    def has_stray_arguments(self) -> bool:
        """Whether some came with no id and no name. They are missing from another call, which must not run so."""
        strays = (draft for draft in self._drafts if not (draft.id or draft.name))
        return any(draft.arguments.read().strip() not in ("", "{}") for draft in strays)

    def are_all_whole(self) -> bool:
        calls = (draft.call for draft in self._drafts if draft.call and self._reader.is_open(draft.call))
        return all(self._reader.is_whole(call) for call in calls)

    def read(self, fragment: Json) -> None:
        number = self._numbers.of(fragment)
        if number == len(self._drafts):
            self._begin_draft()
        draft = self._drafts[number]
        if fragment.get("extra_content"):
            draft.signature = fragment["extra_content"]
        spec = maybe(fragment, "function", dict) or maybe(fragment, "custom", dict) or {}
        text = as_text(spec.get("arguments", spec.get("input")))
        draft.arguments.add(text)

        if draft.call is None:
            self._reader.charge_bytes(len(text))
            _describe(draft, fragment, spec)
            is_next = number == 0 or self._drafts[number - 1].call is not None
            if (draft.id and is_next) or self._reader.relaying:  # a relay is about to pass its name on, checked or not
                self._open(draft)
        elif self._reader.is_open(draft.call):
            self._reader.delta(draft.call, text)
        elif not _adds_nothing(text, draft.call):
            raise Malformed(f"the arguments for `{draft.name}` go on after their end")

    def unsaid(self, number: int, whole_call: Json) -> Json:
        """The fragment that adds, to what has been read of a call, the rest of a snapshot of it."""
        function = need(whole_call, "function", dict)
        arguments = function.get("arguments")
        if number < len(self._drafts) and isinstance(arguments, str):
            rest = unsaid_arguments(self._drafts[number].arguments, arguments, self._reader.relaying)
            function = function | {"arguments": rest}
        return whole_call | {"index": whole_call.get("index", number), "function": function}

    def open_the_rest(self) -> None:
        """Open the calls that were still waiting for an id, and keep the signatures that came late."""
        for draft in self._drafts:
            self._open(draft)
            self._keep_signature(draft)

    def _begin_draft(self) -> None:
        """Begin a call, and close the previous one if its JSON is whole. Nothing else marks the end of a call."""
        self._reader.charge_item()
        previous = self._drafts[-1].call if self._drafts else None
        if previous and self._reader.is_open(previous) and self._reader.is_whole(previous):
            may_be_placeholder = self._reader.so_far(previous) == "{}"  # some servers send that before the arguments
            if not may_be_placeholder:
                self._reader.close(previous)
        self._drafts.append(_Draft())

    def _open(self, draft: _Draft) -> None:
        if not draft.name or draft.call:
            return
        draft.namesakes_before = self._calls_by_name[draft.name]
        self._calls_by_name[draft.name] += 1
        self._keep_signature(draft)
        self._prose.close_before_call()
        draft.call = self._reader.open(Call(draft.id, ToolName(draft.name, kind=draft.kind)))
        self._reader.delta(draft.call, draft.arguments.read())

    def _keep_signature(self, draft: _Draft) -> None:
        if draft.signature:
            self._prose.keep_signature(signature_key(draft.name, draft.namesakes_before), draft.signature)
            draft.signature = None


def _adds_nothing(text: str, call: Call) -> bool:
    """Whether a fragment of a closed call is blank, or repeats its arguments. Some servers end by repeating all."""
    if text.strip() in ("", "{}"):
        return True
    return text == call.arguments


def _describe(draft: _Draft, fragment: Json, spec: Json) -> None:
    """Fill in what a draft still lacks. The first id and the first name stand."""
    draft.id = draft.id or maybe(fragment, "id", str) or ""
    draft.name = draft.name or (maybe(spec, "name", str) or "").strip()
    if fragment.get("custom"):
        draft.kind = "custom"
