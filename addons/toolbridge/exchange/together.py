"""Running several pieces of work at once, each of which waits for calls of its own."""

from collections.abc import Collection, Iterable

from toolbridge.exchange.commands import Arrival, Steps


def together[T](steps: Iterable[Steps[T]]) -> Steps[list[T]]:
    """Run all of `steps` at once, and return their results in the order given.

    They start in that order too. If one fails, the rest are closed, which cancels their calls, and its error is raised.
    """
    tasks = list(steps)
    results: dict[int, T] = {}
    awaited: dict[int, Collection[int]] = {}  # for each unfinished task, the calls that it waits for

    def advance(index: int, arrival: Arrival | None) -> None:
        """Run one task until it waits again, or ends."""
        try:
            awaited[index] = next(tasks[index]) if arrival is None else tasks[index].send(arrival)
        except StopIteration as end:
            results[index] = end.value
            awaited.pop(index, None)

    try:
        for index in range(len(tasks)):
            advance(index, None)
        while awaited:
            task_of = {call: index for index, calls in awaited.items() for call in calls}
            arrival = yield task_of.keys()
            advance(task_of[arrival.call], arrival)
    finally:
        for task in tasks:
            task.close()
    return [results[index] for index in range(len(tasks))]
