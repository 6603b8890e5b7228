"""`max_uses`: counting the searches that an upstream runs, and ending the reply at one too many."""

from collections.abc import Iterable
from dataclasses import dataclass

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, End, Event, Open, Output, Stage
from toolbridge.model.parts import Search


@dataclass(slots=True)
class SearchCount:
    """The searches that one request has spent, over all its rounds, retries and fallbacks."""

    spent: int = 0


class SearchLimit(Stage):
    """Counts a reply's searches, and ends it when one begins past the limit.

    A search is spent when it begins, and given back if it turns out only to open a page. With `only_successes`, a
    search is complete when it begins, and a failed one is free.
    """

    rewrites = False

    def __init__(self, count: SearchCount, left: int | None, only_successes: bool) -> None:
        self._count = count
        self._most = None if left is None else count.spent + left
        self._only_successes = only_successes
        self._open: dict[Output, None] = {}  # a set that keeps its order

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Open(part=part):
                if isinstance(part, Search) and self._counts(part):
                    if self._count.spent == self._most:
                        return self._end_at(part)
                    self._count.spent += 1
                self._open[part] = None
            case Close(part=part):
                del self._open[part]
                if isinstance(part, Search) and self._counts(part) and part.kind != "search":
                    self._count.spent -= 1
        return [event]

    def _counts(self, search: Search) -> bool:
        return not (self._only_successes and search.error)

    def _end_at(self, extra: Search) -> list[Event]:
        """Fail the searches in flight and the extra one, and end the reply."""
        events: list[Event] = []
        for part in self._open:
            if not isinstance(part, Search):
                problem = "a search past `max_uses` began in the middle of other output, which was cut"
                raise Failure(Code.stream_truncated, f"{problem} (stream_truncated).")
            part.sources, part.error = [], "unavailable"
            events.append(Close(part))
        denied = Search(extra.id, error="max_uses_exceeded")
        return [*events, Open(denied), Close(denied), End(early=True)]
