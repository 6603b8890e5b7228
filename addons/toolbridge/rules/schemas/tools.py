"""Fits tool schemas to an upstream, which may reject one although it is valid JSON Schema."""

import re

from toolbridge.model.json import Json, dumps
from toolbridge.model.profile import Profile
from toolbridge.model.request import Request
from toolbridge.model.tools import Tool, ToolName
from toolbridge.rules.schemas.merging import has_root_branches, merge_root_branches
from toolbridge.rules.schemas.walking import keyword, required_names, walk

_RICH_REGEX = re.compile(r"\\[0pP]|\(\?<?[=!]")  # `\0`, `\p` and lookaround


def fit_schemas(request: Request, profile: Profile) -> set[ToolName]:
    """Edit the request's schemas so that the upstream takes them.

    Returns the tools whose schemas asked for encrypted arguments, which this upstream will not give.
    """
    encrypted = set()
    repair = profile.strict_schemas or not request.native
    # Between peers, Codex's marker stays unless it would reach a Responses upstream that lacks Codex's sub-agents.
    keeps_marker = request.native and (request.client != "responses" or "agent_message" in profile.tool_kinds)
    # Anthropic's strict mode allows optional fields, and OpenAI's does not.
    narrower = request.client == "messages" and not request.native
    for tool in request.client_tools():
        if tool.name.kind != "function":
            continue
        if not keeps_marker and _drop_encryption_markers(tool):
            encrypted.add(tool.name)
        if repair and not profile.full_regex and _drop_rich_patterns(tool):
            request.notice("tools.schema.pattern", "the client checks it")
        if repair:
            _make_root_an_object(tool, request)
        if narrower and tool.strict and not _is_closed(tool.schema):
            tool.strict = False
            request.notice("tools.strict", "this upstream's strict mode allows no optional fields")
    if narrower and request.format and not _is_closed(request.format.schema):
        request.format.strict = False
        request.notice("output_config.format", "not strict: this upstream's strict mode allows no optional fields")
    return encrypted


def _make_root_an_object(tool: Tool, request: Request) -> None:
    """Give the schema's root a `type` and `properties`, and no branches."""
    schema = tool.schema or {}
    if has_root_branches(schema):
        tool.schema = merge_root_branches(schema, tool.name)
        request.notice("tools.schema", "branches at the root were merged")
    elif "type" not in schema or "properties" not in schema:
        tool.schema = {"type": "object", "properties": {}} | schema


def _drop_encryption_markers(tool: Tool) -> bool:
    """Remove `encrypted: true`, by which Codex asks OpenAI to encrypt an argument. Returns whether there was any."""
    marked = [schema for schema in _schemas_with(tool, "encrypted") if schema["encrypted"] is True]
    for schema in marked:
        del schema["encrypted"]
    return bool(marked)


def _drop_rich_patterns(tool: Tool) -> bool:
    """Remove each `pattern` that a simple regex engine would reject. Returns whether there was any."""
    rich = [schema for schema in _schemas_with(tool, "pattern") if _RICH_REGEX.search(keyword(schema, "pattern", str))]
    for schema in rich:
        del schema["pattern"]
    return bool(rich)


def _schemas_with(tool: Tool, name: str) -> list[Json]:
    """Return the schemas inside a tool's own that have a certain keyword.

    Clients send all their tools on every turn. A search of the text rules most out, and is far quicker than a walk.
    """
    if f'"{name}":'.encode() not in dumps(tool.schema):
        return []
    return [schema for schema in walk(tool.schema) if name in schema]


def _is_closed(root: Json | None) -> bool:
    """True if every object in the schema requires all its properties and allows no others."""
    for schema in walk(root):
        if schema.get("type") != "object" and "properties" not in schema:
            continue
        optional = keyword(schema, "properties", dict).keys() - required_names(schema)
        if optional or schema.get("additionalProperties") is not False:
            return False
    return True
