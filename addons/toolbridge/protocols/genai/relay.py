"""Passes a Gemini upstream's own chunks to a Gemini client."""

from toolbridge.model.events import End
from toolbridge.model.json import Json, maybe, need, objects
from toolbridge.model.request import Request
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.writing import Relay, Restorer
from toolbridge.protocols.genai.read_reply import first_candidate, is_finished, parts_of
from toolbridge.protocols.genai.write_reply import GenaiWriter


class GenaiRelay(Relay, GenaiWriter):
    OUTPUT_COUNTS = ("usageMetadata.candidatesTokenCount", "usageMetadata.totalTokenCount")

    def __init__(self, request: Request, restorer: Restorer) -> None:
        super().__init__(request, restorer)
        self._closing: list[Json] = []  # the chunks from the finish reason on

    def relay(self, frame: Json) -> None:
        if "modelVersion" in frame:
            frame["modelVersion"] = self.model
        closes = bool(self._closing)
        for candidate in objects(frame, "candidates"):
            if self.called or candidate.get("index"):  # the reader has already told of the first candidate's calls
                for part in parts_of(candidate):
                    self._restore(part)
            if "finishReason" in candidate:
                closes = closes or is_finished(first_candidate(frame))
        if closes:
            self._closing.append(frame)
        else:
            self.frames.append(frame)

    def end(self, end: End) -> None:
        if end.early:
            GenaiWriter.end(self, end)
            return
        if end.remark and self._closing:
            candidate = first_candidate(self._closing[0])
            candidate["content"] = {"role": "model", "parts": [*parts_of(candidate), {"text": end.remark}]}
        self.frames += self._closing

    def _restore(self, part: Json) -> None:
        """Give a call the name and the id that the client knows. One with no id stays without."""
        call = maybe(part, "functionCall", dict)
        if not call:
            return
        call["name"] = self.restorer.tool(ToolName(need(call, "name", str))).name
        if maybe(call, "id", str):
            call["id"] = self.restorer.call_id(call["id"])
