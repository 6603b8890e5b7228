"""Strict mode, in which the upstream itself holds the model to a schema. It takes fewer schemas, and only so many."""

from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.model.tools import Tool, ToolName
from toolbridge.profile import Profile
from toolbridge.profile.schema_dialects import ANY_SCHEMA, SCHEMA_DIALECTS, SchemaDialect
from toolbridge.rules.schemas.dialects import Fitted, in_dialect
from toolbridge.rules.schemas.walking import keyword, required_names, walk

REWRITTEN = "rewritten in the upstream's dialect"


def fit_dialects(request: Request, profile: Profile) -> None:
    """Write each tool's schema in the upstream's dialects. A tool that strict mode cannot take is no longer strict."""
    general = SCHEMA_DIALECTS[profile.tools.schema_dialect]
    strict = SCHEMA_DIALECTS[profile.tools.strict_dialect]
    if general is ANY_SCHEMA and strict is ANY_SCHEMA:
        return
    room = _Room(strict)
    for tool in request.client_tools():
        if tool.schema is None or (tool.is_predefined and tool.original):
            continue
        _use(tool, in_dialect(tool.schema, general, tool.name), request)
        if not tool.strict:
            continue
        fitted = in_dialect(tool.schema, strict, tool.name)
        if fitted and room.take(fitted.schema, tools=1):
            _use(tool, fitted, request)
        else:
            stop_being_strict(tool, request)


def stop_being_strict(tool: Tool, request: Request) -> None:
    """Send a tool without strict mode. `checks.strict_arguments` then holds its calls to the client's schema."""
    tool.strict = False
    request.notice("tools.strict", "checked by the bridge where strict mode cannot take it")


def format_in_dialects(schema: Json, request: Request, profile: Profile) -> Fitted | None:
    """The schema of a request's output format as the upstream takes it beside the strict tools, or None."""
    owner = ToolName("the output format")
    strict = SCHEMA_DIALECTS[profile.tools.strict_dialect]
    first = in_dialect(schema, SCHEMA_DIALECTS[profile.tools.schema_dialect], owner)
    if first is None or strict is ANY_SCHEMA:
        return first
    second = in_dialect(first.schema, strict, owner)

    room = _Room(strict)
    for tool in request.client_tools():
        if tool.strict and tool.schema:
            room.take(tool.schema, tools=1)
    if second is None or not room.take(second.schema, tools=0):
        return None
    return Fitted(second.schema, first.is_loosened or second.is_loosened)


def _use(tool: Tool, fitted: Fitted | None, request: Request) -> None:
    if fitted and fitted.schema is not tool.schema:
        tool.schema = fitted.schema
        request.notice("tools.schema", REWRITTEN)


class _Room:
    """What strict mode has left for one request. The first schemas get it, so a tool added later changes no other."""

    def __init__(self, dialect: SchemaDialect) -> None:
        self._limits = (dialect.max_strict_tools, dialect.max_optional, dialect.max_unions)
        self._used = [0, 0, 0]

    def take(self, root: Json, tools: int) -> bool:
        """Count a schema in, if there is room for it."""
        optional = unions = 0
        for schema in walk(root):
            optional += len(keyword(schema, "properties", dict).keys() - required_names(schema))
            unions += "anyOf" in schema or isinstance(schema.get("type"), list)
        needed = [used + more for used, more in zip(self._used, (tools, optional, unions), strict=True)]
        if any(limit is not None and count > limit for count, limit in zip(needed, self._limits, strict=True)):
            return False
        self._used = needed
        return True
