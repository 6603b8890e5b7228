from collections.abc import Callable, Iterable

from toolbridge.model.events import Delta, End, Event, Output, Stage


class Pipeline:
    """Runs a reply's events through its stages.

    A stage that lets one delta of a part through untouched lets them all through. So the commonest read, which holds
    one more delta of the same part, need not visit the stages.
    """

    def __init__(self, stages: list[Stage], take: Callable[[Event], None]) -> None:
        self._stages = stages
        self._take = take
        self._flowing: Output | None = None

    def run(self, events: list[Event]) -> End | None:
        """Everything before the End goes to `take`."""
        last = events[-1] if events else None
        if len(events) == 1 and type(last) is Delta and last.part is self._flowing:
            self._take(last)
            return None
        passing: Iterable[Event] = events
        for stage in self._stages:
            passing = stage(passing)
        for event in passing:
            if type(event) is End:
                return event
            if event is last and type(event) is Delta:
                self._flowing = event.part
            self._take(event)
        return None
