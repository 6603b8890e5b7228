"""Continuing a Messages stream that keep-alives have begun."""

from toolbridge.model.json import Json, present
from toolbridge.protocols.base.joining import Joiner


class MessagesJoiner(Joiner):
    """Leaves out a second `message_start`, and moves its usage to `message_delta`, where clients read it too."""

    def __init__(self) -> None:
        super().__init__()
        self._has_started = False
        self._usage: Json = {}

    def note_opening(self, frame: Json) -> bool:
        if frame.get("type") == "message_start":
            self._has_started = True
            return not frame["message"].get("content")
        return frame.get("type") == "ping"

    def fit(self, frame: Json) -> Json | None:
        if frame.get("type") == "message_start" and self._has_started:
            self._usage = frame["message"].get("usage") or {}
            return None
        if frame.get("type") == "message_delta":
            return frame | {"usage": self._usage | present(**frame.get("usage") or {})}
        return frame
