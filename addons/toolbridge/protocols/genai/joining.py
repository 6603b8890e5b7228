"""Continuing a Gemini stream that keep-alives have begun."""

from toolbridge.model.json import Json
from toolbridge.protocols.base.joining import Joiner


class GenaiJoiner(Joiner):
    """No chunk opens a stream, so another attempt's chunks follow as they are."""

    def note_opening(self, frame: Json) -> bool:
        return not frame
