from collections import OrderedDict
from collections.abc import Iterable, Iterator

from toolbridge.model.events import Close, Delta, Event, Open, Output


class InOrder:
    """Lines overlapping parts up, one at a time in the order that they opened. The first streams as it arrives."""

    def __init__(self) -> None:
        self._current: Output | None = None
        self._waiting: OrderedDict[Output, list[Event]] = OrderedDict()

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if not isinstance(event, (Delta, Open, Close)):
                yield event
            elif self._current is not None and event.part is not self._current:
                self._waiting.setdefault(event.part, []).append(event)
            else:
                yield event
                self._current = None if type(event) is Close else event.part
                while self._current is None and self._waiting:
                    part, queued = self._waiting.popitem(last=False)
                    yield from queued
                    self._current = None if type(queued[-1]) is Close else part
