from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from toolbridge.model.events import Event, Stage


def through(stages: Sequence[Stage], events: Iterable[Event]) -> Iterator[Event]:
    """Pass events through all the stages.

    Each event goes the whole way before the next is taken. So whatever came before an End or a failure is delivered,
    and nothing after it is.
    """
    for stage in stages:
        events = chain.from_iterable(map(stage.feed, events))
    return iter(events)
