"""Strict tools: where the bridge had to loosen one for the upstream, it checks the arguments itself."""

from collections.abc import Iterable, Mapping
from functools import cache

from toolbridge.model.events import Close, End, Event, Open, Stage
from toolbridge.model.json import Json, as_object
from toolbridge.model.parts import Call
from toolbridge.model.request import Request
from toolbridge.model.tools import Tool, ToolName
from toolbridge.rules.checks.broken import broken
from toolbridge.rules.schemas.validation import checker


class StrictTools:
    """Remembers a request's strict tools as the client declared them, before any rule has changed them."""

    def __init__(self, request: Request) -> None:
        strict = [tool for tool in request.client_tools() if tool.strict]
        self._declared: list[tuple[Tool, ToolName, Json]] = [(each, each.name, each.schema or {}) for each in strict]

    def check(self) -> "ArgumentCheck | None":
        """The check for those that are no longer strict, or no longer have their schema, if there are any."""
        loosened = {name: schema for tool, name, schema in self._declared if not tool.strict or _lost(schema, tool)}
        return ArgumentCheck(loosened) if loosened else None


def _lost(schema: Json, tool: Tool) -> bool:
    """Whether something in the client's schema is not in the one that is sent."""
    return any((tool.schema or {}).get(keyword) != value for keyword, value in schema.items())


class ArgumentCheck(Stage):
    """Holds each call of these tools until its arguments are known to fit. It works on restored events, in order."""

    rewrites = True

    def __init__(self, schemas: Mapping[ToolName, Json]) -> None:
        self._schemas = schemas
        self._checker_for = cache(lambda tool: checker(schemas[tool]))
        self._held: list[Event] = []

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Open(part=Call(tool=tool)) if tool in self._schemas:
                self._held = [event]
            case Close(part=Call() as call) if self._held:
                self._check(call)
                held, self._held = self._held, []
                return [*held, event]
            case _ if self._held:
                self._held.append(event)
            case _:
                return [event]
        return []

    def _check(self, call: Call) -> None:
        if call.cut:
            return  # it is never run
        if problem := self._checker_for(call.tool)(as_object(call.arguments)):
            reminder = f"An earlier call of yours was rejected: {problem}. Keep to the tool's schema."
            raise broken(
                f"the arguments for `{call.tool}` break its strict schema: {problem}.", reminder, End(early=True)
            )
