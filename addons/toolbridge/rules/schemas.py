"""Tool schemas that are valid JSON Schema, and that upstreams reject all the same."""

import re
from collections.abc import Iterator
from typing import Any

from toolbridge.model.json import Json, dumps, objects
from toolbridge.model.profile import Profile
from toolbridge.model.request import Request
from toolbridge.model.tools import Tool, ToolName

_COMBINATORS = ("allOf", "anyOf", "oneOf")
_RICH_REGEX = re.compile(r"\\[0pP]|\(\?<?[=!]")
_DATA = ("const", "default", "enum", "examples")  # what these hold is not a schema


def fit_schemas(request: Request, profile: Profile) -> set[ToolName]:
    """Returns the tools whose schemas asked for encrypted arguments, which this upstream will not give."""
    encrypted = set()
    repair = profile.strict_schemas or not request.native
    # Anthropic's strict mode allows optional fields, and OpenAI's does not.
    narrower = request.client == "messages" and not request.native
    for tool in request.client_tools():
        if tool.name.kind != "function":
            continue
        if (
            tool.schema
            and not tool.schema.keys().isdisjoint(_COMBINATORS)
            and (repair or request.upstream != "messages")
        ):
            tool.schema = _merged(tool.schema, _definitions(tool.schema))
            request.notice("tools.schema", "branches at the root were merged")
        if repair and not (tool.schema and "properties" in tool.schema and "type" in tool.schema):
            tool.schema = {"type": "object", "properties": {}} | (tool.schema or {})
        if _strip_keywords(tool, request, profile, repair):
            encrypted.add(tool.name)
        if narrower and tool.strict and not _is_closed(tool.schema):
            tool.strict = False
            request.notice("tools.strict", "this upstream's strict mode allows no optional fields")
    if narrower and request.format and not _is_closed(request.format.schema):
        request.format.strict = False
        request.notice("output_config.format", "not strict: this upstream's strict mode allows no optional fields")
    return encrypted


def _strip_keywords(tool: Tool, request: Request, profile: Profile, repair: bool) -> bool:
    text = dumps(tool.schema)  # far quicker than a walk, and few schemas need one
    patterns = repair and not profile.full_regex and b'"pattern":"' in text
    encrypted = b'"encrypted":true' in text and not (request.native and "agent_message" in profile.tool_kinds)
    for node in _nodes(tool.schema) if patterns or encrypted else ():
        if patterns and isinstance(node.get("pattern"), str) and _RICH_REGEX.search(node["pattern"]):
            del node["pattern"]
            request.notice("tools.schema.pattern", "the client checks it")
        if encrypted and node.get("encrypted") is True:
            del node["encrypted"]
    return encrypted


def _nodes(value: Any, is_schema: bool = True) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _nodes(item)
    elif isinstance(value, dict):
        if is_schema:
            yield value
        for key, item in value.items():
            if not (is_schema and key in _DATA):
                yield from _nodes(item, not (is_schema and key in ("properties", "$defs", "definitions")))


def _is_closed(schema: Json | None) -> bool:
    return all(
        node.get("additionalProperties") is False and set(node.get("required", ())) >= set(node.get("properties", ()))
        for node in _nodes(schema)
        if node.get("type") == "object" or "properties" in node
    )


def _merged(schema: Json, definitions: Json, depth: int = 3) -> Json:
    """One object with every branch's properties. It requires only what any valid input must have."""
    variants: dict[str, dict[bytes, Any]] = {}
    required = list(schema.get("required", ()))
    for combinator in _COMBINATORS:
        given = objects(schema, combinator) if depth else []  # a definition may refer to itself
        branches = [_merged(definitions.get(b.get("$ref", ""), b), definitions, depth - 1) for b in given]
        for branch in branches:
            for name, value in branch["properties"].items():
                variants.setdefault(name, {})[dumps(value)] = value
        needs = [set(branch["required"]) for branch in branches] or [set()]
        required += sorted(set.union(*needs) if combinator == "allOf" else set.intersection(*needs))
    properties = {name: _either(list(found.values())) for name, found in variants.items()}
    properties |= schema.get("properties", {})
    rest = {key: value for key, value in schema.items() if key not in _COMBINATORS}
    return rest | {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}


def _definitions(schema: Json) -> Json:
    return {f"#/{key}/{name}": value for key in ("$defs", "definitions") for name, value in schema.get(key, {}).items()}


def _either(schemas: list[Any]) -> Any:
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
