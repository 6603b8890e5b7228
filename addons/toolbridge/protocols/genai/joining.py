"""Continuing a Gemini stream that keep-alives have begun."""

from toolbridge.model.json import Json, objects
from toolbridge.protocols.base.joining import Joiner
from toolbridge.protocols.genai.read_reply import is_finished, parts_of


class GenaiJoiner(Joiner):
    """No chunk opens a stream, so another attempt's chunks follow as they are."""

    def note_opening(self, frame: Json) -> bool:
        for candidate in objects(frame, "candidates"):
            if is_finished(candidate) or any(part != {"text": ""} for part in parts_of(candidate)):
                return False
        return True
