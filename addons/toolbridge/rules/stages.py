"""Passing a reply's events through stages, and the stage that puts them in order for a writer."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from toolbridge.model.events import Close, Delta, Event, Open, Output, Stage


def through(stages: Sequence[Stage], events: Iterable[Event]) -> Iterator[Event]:
    """Pass events through all the stages.

    Each event goes the whole way before the next is taken. So whatever came before an End or a failure is delivered,
    and nothing after it is.
    """
    for stage in stages:
        events = chain.from_iterable(map(stage.feed, events))
    return iter(events)


class InOrder(Stage):
    """Lines overlapping parts up, one at a time in the order that they opened. The first streams as it arrives."""

    rewrites = True

    def __init__(self) -> None:
        self._current: Output | None = None
        self._waiting: OrderedDict[Output, list[Event]] = OrderedDict()

    def feed(self, event: Event) -> Iterable[Event]:
        if not isinstance(event, (Delta, Open, Close)):
            return [event]
        if self._current is not None and event.part is not self._current:
            self._waiting.setdefault(event.part, []).append(event)
            return []
        if isinstance(event, Close):
            return [event, *self._move_on()]
        self._current = event.part
        return [event]

    def _move_on(self) -> list[Event]:
        """Release the parts that have waited, up to and including the first that is still open."""
        released: list[Event] = []
        self._current = None
        while self._waiting and self._current is None:
            part, events = self._waiting.popitem(last=False)
            released += events
            if not isinstance(events[-1], Close):
                self._current = part
        return released
