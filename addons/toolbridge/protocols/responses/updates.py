"""Reads a `configuration_update`, by which a client changes its effort, format or tools and keeps its cached prefix."""

from toolbridge.model.json import Json, maybe, need, objects
from toolbridge.model.parts import Opaque, Part, ToolChange
from toolbridge.model.request import Request, Updates
from toolbridge.model.tools import WEB_SEARCH, Tool
from toolbridge.protocols.openai_shared.request import read_format
from toolbridge.protocols.responses import search
from toolbridge.protocols.responses.read_tools import named_tools, read_declaration

_KIND = "configuration_update"


def read_update(item: Json, request: Request) -> Opaque:
    updates = request.updates = request.updates or Updates(needs=_KIND)
    updates.effort = maybe(maybe(item, "reasoning", dict) or {}, "effort", str) or updates.effort
    shape = maybe(maybe(item, "text", dict) or {}, "format", dict)
    if shape is not None:
        updates.sets_format = True
        updates.format = read_format(shape, shape, request)
    changes = _tool_changes(maybe(item, "tools", dict) or {}, request)
    return Opaque("a change of settings", item, stand_in=changes, needs=_KIND)


def _tool_changes(update: Json, request: Request) -> list[Part]:
    changes: list[Part] = []
    if update.get("replace") is not None:
        changes.append(ToolChange(None, is_offered=False))
    changes += _referred(objects(update, "remove"), request, is_offered=False)
    references: list[Json] = []
    for entry in objects(update, "replace") + objects(update, "add"):
        if "definition" in entry:
            changes += _defined(need(entry, "definition", dict), request)
        else:
            references.append(need(entry, "reference", dict))
    return changes + _referred(references, request, is_offered=True)


def _referred(references: list[Json], request: Request, is_offered: bool) -> list[Part]:
    names, _ = named_tools(references, request)
    return [ToolChange(name, is_offered) for name in names]


def _defined(definition: Json, request: Request) -> list[Part]:
    declaration = read_declaration({"tools": [definition]}, request, needs=_KIND)
    names = [tool.name for tool in declaration.tools if isinstance(tool, Tool)]
    if search.is_tool(definition):
        names.append(WEB_SEARCH)
    return [declaration, *(ToolChange(name, is_offered=True) for name in names)]
