"""Finds the schemas inside a schema.

Not every object in a schema is one. `default`, `const`, `enum` and `examples` hold data, and the keys of `properties`
are names that may look like keywords. So only the keywords that JSON Schema says hold schemas are entered.
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from toolbridge.model.json import Json

DEFINITIONS = ("$defs", "definitions")
COMBINATORS = ("allOf", "anyOf", "oneOf")

_HOLD_SCHEMAS_BY_NAME = {*DEFINITIONS, "properties", "patternProperties", "dependentSchemas", "dependencies"}
_HOLD_SCHEMAS = {
    *COMBINATORS,
    *("not", "if", "then", "else", "contentSchema"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}


def walk(root: Json | None) -> Iterator[Json]:
    """Yield `root` and every schema inside it, once each. The caller may edit the one that it is given."""
    waiting: list[Any] = [root]
    seen = set()
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield schema
        waiting += children(schema)
        if "$ref" in schema:  # it may point under an unknown keyword, such as OpenAPI's `components`
            waiting.append(follow_pointer(root, schema["$ref"]))


def children(schema: Json) -> Iterator[Any]:
    """Yield the schemas directly inside `schema`."""
    for name, value in schema.items():
        if name in _HOLD_SCHEMAS_BY_NAME and isinstance(value, dict):
            yield from value.values()
        elif name in _HOLD_SCHEMAS and isinstance(value, list):
            yield from value
        elif name in _HOLD_SCHEMAS:
            yield value


def follow_pointer(root: Json | None, reference: object) -> Any:
    """Return what a reference such as `#/$defs/point` points to in `root`, or None if there is no such place."""
    if not isinstance(reference, str):
        return None
    start, *steps = unquote(reference).split("/")
    if start != "#":
        return None
    found: Any = root
    for step in steps:
        if isinstance(found, dict):
            found = found.get(step.replace("~1", "/").replace("~0", "~"))
        elif isinstance(found, list) and step.isdecimal() and int(step) < len(found):
            found = found[int(step)]
        else:
            return None
    return found


def keyword[T](schema: Json, name: str, kind: type[T]) -> T:
    """Return a keyword's value, or an empty one if it is absent or of the wrong type."""
    value = schema.get(name)
    return value if isinstance(value, kind) else kind()


def required_names(schema: Json) -> list[str]:
    return [name for name in keyword(schema, "required", list) if isinstance(name, str)]
