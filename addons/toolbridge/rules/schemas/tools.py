"""Tool schemas that are valid JSON Schema, and that upstreams reject all the same."""

import re
from collections.abc import Iterator
from typing import Any

from toolbridge.model.json import Json, dumps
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
            tool.schema = _Merger(tool.schema).merge(tool.schema)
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
    patterns = repair and not profile.full_regex and text.find(b'"pattern":"') > 0
    encrypted = text.find(b'"encrypted":true') > 0 and not (request.native and "agent_message" in profile.tool_kinds)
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


class _Merger:
    """Turns branches into one object with all their properties. It requires only what any valid input must have."""

    def __init__(self, root: Json) -> None:
        keys = ("$defs", "definitions")
        self._definitions = {f"#/{key}/{name}": value for key in keys for name, value in root.get(key, {}).items()}
        self._done: dict[str, Json] = {}

    def merge(self, schema: Json, depth: int = 8) -> Json:
        variants: dict[str, dict[bytes, Any]] = {}
        required = list(schema.get("required", ()))
        for combinator in _COMBINATORS if depth else ():
            given = (branch for branch in schema.get(combinator, ()) if isinstance(branch, dict))
            branches = list(
                {id(merged): merged for merged in (self._branch(each, depth - 1) for each in given)}.values()
            )
            for branch in branches:
                for name, value in branch["properties"].items():
                    variants.setdefault(name, {})[dumps(value)] = value
            needs = [set(branch["required"]) for branch in branches] or [set()]
            required += sorted(set.union(*needs) if combinator == "allOf" else set.intersection(*needs))
        properties = {name: _either(list(found.values())) for name, found in variants.items()}
        properties |= schema.get("properties", {})
        rest = {key: value for key, value in schema.items() if key not in _COMBINATORS}
        return rest | {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}

    def _branch(self, branch: Json, depth: int) -> Json:
        if (reference := branch.get("$ref", "")) not in self._definitions:
            return self.merge(branch, depth)
        if reference not in self._done:
            self._done[reference] = self.merge({})  # for a definition that refers to itself
            self._done[reference] = self.merge(self._definitions[reference], depth)
        return self._done[reference]


def _either(schemas: list[Any]) -> Any:
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
