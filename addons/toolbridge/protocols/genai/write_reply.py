"""Writes a reply as a stream of Gemini's chunks."""

from toolbridge.model.errors import Failure
from toolbridge.model.events import End, Output, Stop, Usage
from toolbridge.model.json import Json, present
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Reasoning, Search, Text
from toolbridge.model.request import Request
from toolbridge.protocols.base.writing import ReplyWriter, arguments_object
from toolbridge.protocols.genai import signatures
from toolbridge.protocols.genai.carrying import GAP, Carried, write_signature
from toolbridge.protocols.genai.errors import write_error
from toolbridge.protocols.genai.grounding import GroundingWriter

_FINISH_REASONS: dict[Stop, str] = {"length": "MAX_TOKENS", "pause": "MAX_TOKENS", "refusal": "SAFETY"}


class GenaiWriter(ReplyWriter):
    """Writes texts as they come, and each call when it is whole. Clients join a reply's texts into one."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._shows_thoughts = request.thinking == "shown"  # a client that did not ask takes every part for the answer
        self._grounding = GroundingWriter()
        self._carried: list[Carried] = []  # the envelopes that wait for a part to sign
        self._length = 0  # of the text since the last call, in characters
        self._size = 0  # of all the text, in bytes
        self._last_character = ""
        self._needs_gap = False

    def open(self, part: Output) -> None:
        """Write nothing. No chunk announces a part."""

    def delta(self, part: Output, text: str) -> None:
        if isinstance(part, Text):
            if self._needs_gap:
                self._carried.append(Carried(GAP, self._length))
                self._length += len(GAP)
                self._size += len(GAP)
                self._needs_gap = False
                text = GAP + text
            self._chunk({"text": text})
        elif isinstance(part, Reasoning) and self._shows_thoughts:
            self._chunk({"text": text, "thought": True})

    def close(self, part: Output) -> None:
        if isinstance(part, (Reasoning, Search)) and part.token:
            self._carried.append(Carried(part.token, self._length))
        match part:
            case Text():
                self._grounding.add_citations(part.text, part.citations, self._size)
                self._length += len(part.text)
                self._size += len(part.text.encode())
                self._last_character = part.text[-1:]
            case Search():
                self._grounding.add_search(part)
                if part.findings is not None:
                    self._end_round()
            case Fetch():
                self._carried.append(Carried(part, self._length))
                self._grounding.add_fetch(part)
                self._end_round()
            case Call(cut=False):
                arguments = arguments_object(part)
                self._chunk(self._signed({"functionCall": {"id": part.id, "name": part.tool.name, "args": arguments}}))
                self._length = 0

    def end(self, end: End) -> None:
        """End with an empty text, as Gemini does. The Python SDK forgets a turn in which a chunk has no part."""
        self._chunk(self._signed({"text": ""}))
        last = self.frames[-1]
        last["candidates"][0]["finishReason"] = _FINISH_REASONS.get(end.stop, "STOP")
        last["candidates"][0] |= self._grounding.fields()
        last["usageMetadata"] = _usage(end.usage)

    def fail(self, failure: Failure) -> None:
        _, body = write_error(failure)
        self.frames.append({"error": body["error"]})

    def keep_alive(self) -> None:
        """Write an empty text. Gemini CLI cannot parse a comment, and the Python SDK forgets a turn after `{}`."""
        self._chunk({"text": ""})

    def _end_round(self) -> None:
        """Keep the next round's text from running into the last one's."""
        self._needs_gap = bool(self._last_character.strip())

    def _signed(self, part: Json) -> Json:
        """`part` with the envelopes that have gathered."""
        if self._carried:
            part[signatures.KEY] = write_signature(self._carried)
            self._carried = []
        return part

    def _chunk(self, part: Json) -> None:
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0}
        self.frames.append({"candidates": [candidate], "modelVersion": self.model, "responseId": self.seed})


def _usage(usage: Usage) -> Json:
    return present(
        promptTokenCount=usage.input,
        cachedContentTokenCount=usage.cached or None,
        candidatesTokenCount=max(0, usage.output - usage.reasoning),
        thoughtsTokenCount=usage.reasoning or None,
        totalTokenCount=usage.input + usage.output,
    )
