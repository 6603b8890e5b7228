"""Giving a peer's marked reasoning a way back to its model."""

from collections.abc import Iterable

from toolbridge.model.events import Close, Event
from toolbridge.model.parts import Reasoning
from toolbridge.rules.history.seal import Seal


class SealInline(Seal):
    """Seals only reasoning that was taken out of the text. A peer's own goes back as it is, and needs no envelope."""

    def feed(self, event: Event) -> Iterable[Event]:
        is_inline = isinstance(event, Close) and isinstance(event.part, Reasoning) and event.part.inline
        return super().feed(event) if is_inline else [event]
