"""Fits tool schemas to an upstream, which may reject one although it is valid JSON Schema."""

import re
from collections.abc import Callable

from toolbridge.model.json import Json, dumps, loads
from toolbridge.model.request import Request
from toolbridge.model.tools import TOOL_SEARCH, Tool, ToolName
from toolbridge.profile import Profile
from toolbridge.rules.schemas.merging import has_root_branches, merge_root_branches
from toolbridge.rules.schemas.strictness import fit_dialects, stop_being_strict
from toolbridge.rules.schemas.types import declared_types
from toolbridge.rules.schemas.walking import keyword, required_names, walk

_RICH_REGEX = re.compile(r"\\[0pP]|\(\?<?[=!]")  # `\0`, `\p` and lookaround
# https://developers.openai.com/api/docs/guides/structured-outputs#supported-schemas
_NOT_IN_STRICT_MODE = {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas"}


def fit_schemas(request: Request, profile: Profile) -> set[ToolName]:
    """Edit the request's schemas so that the upstream takes them.

    Returns the tools whose schemas asked for encrypted arguments, which this upstream will not give.
    """
    encrypted = set()
    support = profile.tools
    repair = support.strict_schemas or not request.native
    # Between peers, Codex's marker stays unless its own protocol's upstream lacks Codex's sub-agents.
    may_be_codex = TOOL_SEARCH.kind in request.client.tool_kinds
    keeps_marker = request.native and (not may_be_codex or "agent_message" in support.tool_kinds)
    for tool in request.client_tools():
        if tool.name.kind != "function":
            continue
        if not keeps_marker and _drop_keyword(tool, "encrypted", _asks_for_encryption):
            encrypted.add(tool.name)
        if repair and not support.full_regex and _drop_keyword(tool, "pattern", _has_rich_pattern):
            request.notice("tools.schema.pattern", "the client checks it")
        if repair:
            _make_root_an_object(tool, request)
        if tool.strict and is_too_open(tool.schema, request, profile):
            stop_being_strict(tool, request)
    fit_dialects(request, profile)
    return encrypted


def is_too_open(schema: Json | None, request: Request, profile: Profile) -> bool:
    """Whether the upstream's strict mode would reject a schema that the client's own allows."""
    is_stricter = profile.traits.strict_needs_closed_schema and not request.client.strict_needs_closed_schema
    return is_stricter and not _is_closed(schema)


def has_rejected_root(schema: Json, request: Request, profile: Profile) -> bool:
    """Whether the upstream takes only an object as the root of an output format, and this one is something else."""
    needs_object = profile.traits.strict_needs_closed_schema and profile.tools.strict_schemas
    return needs_object and not request.native and (schema.get("type") != "object" or has_root_branches(schema))


def _make_root_an_object(tool: Tool, request: Request) -> None:
    """Give the schema's root a `type` and `properties`, and no branches."""
    schema = tool.schema or {}
    if has_root_branches(schema):
        tool.schema = merge_root_branches(schema, tool.name)
        request.notice("tools.schema", "branches at the root were merged")
    elif "type" not in schema or "properties" not in schema:
        tool.schema = {"type": "object", "properties": {}} | schema


def _asks_for_encryption(schema: Json) -> bool:
    """Whether it has `encrypted: true`, by which Codex asks OpenAI to encrypt an argument."""
    return schema["encrypted"] is True


def _has_rich_pattern(schema: Json) -> bool:
    """Whether a simple regex engine would reject its `pattern`."""
    return _RICH_REGEX.search(keyword(schema, "pattern", str)) is not None


def _drop_keyword(tool: Tool, name: str, is_unwanted: Callable[[Json], bool]) -> bool:
    """Give the tool a copy of its schema without the keyword, wherever it is unwanted. Returns whether it was anywhere.

    Clients send all their tools on every turn. A search of the text rules most out, and is far quicker than a walk.
    """
    text = dumps(tool.schema)
    if f'"{name}":'.encode() not in text:
        return False
    tool.schema = loads(text)
    found = [schema for schema in walk(tool.schema) if name in schema and is_unwanted(schema)]
    for schema in found:
        del schema[name]
    return bool(found)


def _is_closed(root: Json | None) -> bool:
    """True if every object in it requires all its properties and allows no others, with no logic but `anyOf`."""
    for schema in walk(root):
        if not _NOT_IN_STRICT_MODE.isdisjoint(schema):
            return False
        if "object" not in declared_types(schema) and "properties" not in schema:
            continue
        optional = keyword(schema, "properties", dict).keys() - required_names(schema)
        if optional or schema.get("additionalProperties") is not False:
            return False
    return True
