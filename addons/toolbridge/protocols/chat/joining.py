"""Continuing a Chat stream that keep-alives have begun."""

from toolbridge.model.json import Json, maybe, objects
from toolbridge.protocols.base.joining import Joiner


class ChatJoiner(Joiner):
    """Keeps to the stream's first id, and gives each choice its role once: the SDK would join a repeat to the first."""

    def __init__(self) -> None:
        super().__init__()
        self._id: object = None
        self._choices_with_role: list[object] = []

    def note_opening(self, frame: Json) -> bool:
        self._id = self._id or frame.get("id")
        for choice in objects(frame, "choices"):
            delta = maybe(choice, "delta", dict) or {}
            says_more = any(value for key, value in delta.items() if key != "role")
            if says_more or choice.get("finish_reason") or choice.get("message"):
                return False
            if delta.get("role") and choice.get("index") not in self._choices_with_role:
                self._choices_with_role.append(choice.get("index"))
        return "choices" in frame

    def fit(self, frame: Json) -> Json | None:
        if "choices" not in frame:
            return frame
        choices = [self._without_repeated_role(choice) for choice in objects(frame, "choices")]
        return frame | {"id": self._id or frame.get("id"), "choices": choices}

    def _without_repeated_role(self, choice: Json) -> Json:
        delta = maybe(choice, "delta", dict)
        if not delta or choice.get("index") not in self._choices_with_role:
            return choice
        return choice | {"delta": {key: value for key, value in delta.items() if key != "role"}}
