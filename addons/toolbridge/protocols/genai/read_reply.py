"""Reads a stream from Gemini.

Each chunk has the form of a whole reply. Text and thoughts come in pieces, and calls come whole. What a search found
comes last, with the finish reason.
"""

from collections import Counter
from dataclasses import replace

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Stop, Usage
from toolbridge.model.json import Json, Malformed, digest, dumps, maybe, need, objects
from toolbridge.model.limits import MAX_CONTINUATIONS
from toolbridge.model.parts import Call, Reasoning, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.genai import grounding, signatures
from toolbridge.wire.errors import excerpt, holds_error, upstream_failure

_FILTERED = (
    "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR "
    "IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION"
)
# Any other finish reason is a failure, although its status is 200.
STOPS: dict[str, Stop] = {
    "STOP": "done",
    "MAX_TOKENS": "length",
    "CONTINUATION": "length",
    **dict.fromkeys(_FILTERED.split(), "refusal"),
}


def first_candidate(frame: Json) -> Json:
    """The candidate that the bridge reads. Only a peer can ask for others."""
    for candidate in objects(frame, "candidates"):
        if not maybe(candidate, "index", int):
            return candidate
    return {}


def parts_of(candidate: Json) -> list[Json]:
    return objects(maybe(candidate, "content", dict) or {}, "parts")


def is_finished(candidate: Json) -> bool:
    return maybe(candidate, "finishReason", str) not in (None, "", "FINISH_REASON_UNSPECIFIED")


class GenaiReader(ReplyReader):
    def __init__(self, request: Request, relaying: bool, awaits_citations: bool) -> None:
        super().__init__(request, relaying, awaits_citations)
        self._text: Text | None = None
        self._thought: Reasoning | None = None
        self._text_count = 0
        self._calls_by_name: Counter[str] = Counter()
        self._grounding: Json = {}
        self._has_shown_search = False
        self._reply_id = ""
        self._usage: Json = {}
        self._stop: Stop | None = None
        self._token: str | None = None  # with which Gemini would go on from this call's end
        self._earlier: list[Usage] = []  # of each call that the reply has gone on from
        self._may_have_others = relaying and bool(request.needs_relay)  # candidates, which may end later
        # An answer in a format is the text after the search, so there the parts wait for the search to be shown.
        self._held: list[Json] | None = [] if request.search and request.format and not relaying else None

    def read(self, frame: Json) -> None:
        if holds_error(frame):
            raise upstream_failure(frame)
        if not self._reply_id:
            self._reply_id = maybe(frame, "responseId", str) or ""
            self.start(self._reply_id)
        usage = maybe(frame, "usageMetadata", dict)
        self._usage = usage or self._usage
        candidate = first_candidate(frame)
        is_last = "finishReason" in candidate and is_finished(candidate)
        if candidate.get("groundingMetadata"):
            self._note_grounding(need(candidate, "groundingMetadata", dict))

        if self._may_have_others:
            self.charge_bytes(len(dumps(frame)))  # a fold may keep them
        if self._held is None:
            self._read_parts(parts_of(candidate), is_last)
        else:
            self._held += parts_of(candidate)
            self.charge_bytes(len(dumps(candidate)))

        if is_last:
            self._stop = self._read_stop(candidate)
            if candidate["finishReason"] == "CONTINUATION":
                self._token = maybe(candidate, "continuationToken", str)
        elif frame.get("promptFeedback") and need(frame, "promptFeedback", dict).get("blockReason"):
            self._stop = "refusal"
        if self._stop and usage and not self._may_have_others:
            self.at_eof()

    def at_eof(self) -> None:
        """End the reply if its finish reason has come. No event marks the end of a stream."""
        if self._stop is None:
            return super().at_eof()
        if self._token and self._may_continue():
            self.continuation = {"continuationToken": self._token}
            self._earlier.append(_read_usage(self._usage))
            self._stop, self._token, self._usage = None, None, {}
            return None
        self._read_parts(self._held or [], is_last=True)
        self._close_text()
        self._close_thought()
        self._show_search()
        self.usage = _total([*self._earlier, _read_usage(self._usage)])
        return self.end(self._stop)

    def _may_continue(self) -> bool:
        """Whether to ask for the rest of a reply that Gemini has broken off at its cap for one request."""
        if self.relaying or len(self._earlier) >= MAX_CONTINUATIONS:
            return False  # a peer asks by itself
        if self._grounding:
            return False  # a later call's sources would take the place of those that this one cites
        latest = _read_usage(self._usage)
        after_one_more = _total([*self._earlier, latest]).output + latest.output
        return not self.request.max_tokens or after_one_more <= self.request.max_tokens

    def _read_stop(self, candidate: Json) -> Stop:
        reason = candidate["finishReason"]
        if reason in STOPS:
            return STOPS[reason]
        if self.relaying:
            return "pause"  # a peer reads the reason itself, and such a reply is not held to the request
        detail = excerpt((maybe(candidate, "finishMessage", str) or "").encode(errors="replace"))
        problem = f"it broke off its reply with the finish reason `{reason[:100]}`. {detail}"
        raise Failure(Code.bad_reply, problem.strip())  # one reply is spoiled, and the upstream is not down

    def _note_grounding(self, metadata: Json) -> None:
        self.charge_bytes(len(dumps(metadata)))
        self._grounding |= metadata
        for source in grounding.read_sources(metadata):
            self.mention(source and source.url)

    def _show_search(self) -> None:
        if self._has_shown_search:
            return
        search = grounding.read_search(self._grounding, digest(self._reply_id, len(self.request.turns)))
        if search:
            self._has_shown_search = True
            self.close(self.open(search))

    def _read_parts(self, parts: list[Json], is_last: bool) -> None:
        if is_last and self._text is None:  # the whole answer is at hand, so the search can come before it
            self._show_search()
        for part in parts:
            if self._text and len(part) == 1 and "text" in part:  # as nearly all of a stream is
                self.delta(self._text, maybe(part, "text", str) or "")
                continue
            signature = maybe(part, signatures.KEY, str) or ""
            if part.get("functionCall") is not None:
                if not part.get("thought"):  # the SDK's types allow a text in the same part
                    self._read_text(maybe(part, "text", str) or "", signature="")
                self._read_call(need(part, "functionCall", dict), signature)
            elif part.get("text") is not None and part.get("thought"):
                self._read_thought(need(part, "text", str), signature)
            elif part.get("text") is not None or list(part) in ([], [signatures.KEY]):
                self._read_text(maybe(part, "text", str) or "", signature)
            else:
                self.charge_item()
                self.unknown(part | {"type": next(key for key in part if key != signatures.KEY)})

    def _read_text(self, piece: str, signature: str) -> None:
        if signature and piece:
            self._keep(signatures.of_text(signature, self._text_count))
        elif signature:
            self._keep(signatures.of_ending(signature))
        if not piece:
            return
        if self._text is None:
            self._close_thought()
            self._text = self.open(Text())
        self.delta(self._text, piece)

    def _read_thought(self, piece: str, signature: str) -> None:
        if self._thought is None:
            self._interrupt_text()
            self._thought = self.open(Reasoning())
        self.delta(self._thought, piece)
        if signature:
            self._keep({"text": piece, "thought": True, signatures.KEY: signature})

    def _read_call(self, given: Json, signature: str) -> None:
        name = need(given, "name", str)
        if not name:
            raise Malformed("its function call has no name")
        self._interrupt_text()
        if signature:
            self._keep(signatures.of_call(signature, name, self._calls_by_name[name]))
        self._close_thought()
        self._calls_by_name[name] += 1
        call = self.open(Call(maybe(given, "id", str) or "", ToolName(name)))
        self.delta(call, dumps(maybe(given, "args", dict) or {}).decode())
        self.close(call)

    def _keep(self, original: Json) -> None:
        """Have a signature travel with the thought that led to it, or else as reasoning with no text."""
        self.charge_bytes(len(original[signatures.KEY]))
        self._thought = self._thought or self.open(Reasoning())
        self._thought.original = original
        self._close_thought()

    def _close_thought(self) -> None:
        if self._thought:
            self.close(self._thought)
            self._thought = None

    def _interrupt_text(self) -> None:
        """Close the text before another part, unless a search may cite it. Citations come last, for all text as one."""
        if self.request.search is None:
            self._close_text()

    def _close_text(self) -> None:
        if self._text is None:
            return
        if self._grounding and not self.relaying:  # a peer gets Gemini's own citations
            supports = grounding.read_supports(self._grounding, self.so_far(self._text))
            cited = (self.citation(source.url, source.title, start, end) for source, start, end in supports)
            self._text.citations = tuple(cited)
            self._grounding.pop("groundingSupports", None)
        self.close(self._text)
        self._text = None
        self._text_count += 1


def _total(calls: list[Usage]) -> Usage:
    """The usage of a reply that took several calls.

    The prompt is the first call's, since a later one may count the reply so far too.
    """
    output, reasoning = sum(each.output for each in calls), sum(each.reasoning for each in calls)
    return replace(calls[0], output=output, reasoning=reasoning)


def _read_usage(counts: Json) -> Usage:
    """Read `usageMetadata`. What a search read is counted apart, and is left out: it does not stay in the context."""

    def count(key: str) -> int:
        value = counts.get(key)
        return value if type(value) is int else 0

    thoughts = count("thoughtsTokenCount")
    return Usage(
        input=count("promptTokenCount"),
        cached=count("cachedContentTokenCount"),
        output=count("candidatesTokenCount") + thoughts,
        reasoning=thoughts,
    )
