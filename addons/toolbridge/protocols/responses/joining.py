"""Continuing a Responses stream that keep-alives have begun."""

from toolbridge.model.json import Json, present
from toolbridge.protocols.base.joining import Joiner

_OPENING = ("response.created", "response.queued", "response.in_progress", "keepalive", "ping")


class ResponsesJoiner(Joiner):
    """Keeps the stream to one `response.created`, one response id and one sequence of numbers."""

    def __init__(self) -> None:
        super().__init__()
        self._is_created = False
        self._id: object = None
        self._next_number = 0

    def note_opening(self, frame: Json) -> bool:
        match frame:
            case {"type": "response.created", "response": dict(response)}:
                self._is_created, self._id = True, response.get("id")
        if isinstance(frame.get("sequence_number"), int):
            self._next_number = frame["sequence_number"] + 1
        return frame.get("type") in _OPENING

    def fit(self, frame: Json) -> Json | None:
        if frame.get("type") == "response.created" and self._is_created:
            return None
        fitted = frame | {"sequence_number": self._next_number}
        self._next_number += 1
        if isinstance(frame.get("response"), dict):
            fitted["response"] = frame["response"] | present(id=self._id)
        return fitted
