"""No parallel calls: the first call is delivered, and the rest are dropped."""

from collections.abc import Iterable

from toolbridge.model.events import Close, Delta, Event, Open, Stage
from toolbridge.model.parts import Call
from toolbridge.model.request import Request


class OneCall(Stage):
    """Drops each call after the first. On its next turn the model sees only that one, and can repeat the rest."""

    rewrites = True

    def __init__(self, request: Request) -> None:
        self._request = request
        self._first: Call | None = None

    def feed(self, event: Event) -> Iterable[Event]:
        if not isinstance(event, (Open, Delta, Close)):
            return [event]
        call = event.part
        if not isinstance(call, Call) or call.tool.is_hosted:
            return [event]
        if self._first is None:
            self._first = call
        if call is self._first:
            return [event]
        self._request.notice("parallel_tool_calls", "the calls after the first were dropped")
        return []
