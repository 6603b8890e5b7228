"""Joining the streams of several attempts into the one that the client reads.

A keep-alive begins the client's stream before any upstream has answered. If that attempt then fails, the next one's
writer begins a stream of its own. A `Joiner` fits that second beginning to the first.
"""

from toolbridge.model.json import Json


class Joiner:
    """Sees every frame on its way to the client. This plain one takes each for content, so nothing is ever joined."""

    def __init__(self) -> None:
        self.has_content = False  # the client has had some of an answer, which no other attempt can continue
        self._is_joining = False

    def expect_new_stream(self) -> None:
        """The frames from here on are another attempt's."""
        self._is_joining = True

    def pass_on(self, frames: list[Json]) -> list[Json]:
        """The frames as the client is to get them."""
        if self.has_content and not self._is_joining:
            return frames
        passed = []
        for frame in frames:
            fitted = self.fit(frame) if self._is_joining else frame
            if fitted is None:
                continue
            if not self.has_content:
                self.has_content = not self.note_opening(fitted)
            passed.append(fitted)
        return passed

    def note_opening(self, frame: Json) -> bool:
        """Keep what `fit` must know of a frame that only opens the stream or keeps it alive. False for any other."""
        return False

    def fit(self, frame: Json) -> Json | None:
        """A later attempt's frame as a part of the stream that has begun, or None if it would begin it again."""
        return frame
