"""JSON Schema's types: that of a value, and those that a schema allows."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

from toolbridge.model.json import Json
from toolbridge.rules.schemas.walking import keyword

_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
# The keywords that say something only about values of one type.
_KEYWORDS_OF: dict[str, set[str]] = {
    "string": {"minLength", "maxLength", "pattern", "format"},
    "number": _BOUNDS,
    "boolean": set(),
    "object": {"properties", "required", "additionalProperties", "patternProperties", "propertyNames"},
    "array": {"items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"},
    "null": set(),
}
_TYPED_KEYWORDS = set().union(*_KEYWORDS_OF.values())
_TYPE_OF = {
    str: "string",
    int: "number",
    float: "number",
    Decimal: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}


def declared_types(schema: Json) -> list[str]:
    declared = schema.get("type")
    listed = declared if isinstance(declared, list) else [declared]
    return list(dict.fromkeys(name for name in listed if name == "integer" or name in tuple(_KEYWORDS_OF)))


def implied_types(schema: Json) -> list[str]:
    """The types that the author of a schema with no `type` meant: those of its values, or else of its keywords."""
    values = listed_values(schema)
    if values:
        return list(dict.fromkeys(map(type_of, values)))
    spoken_of = [name for name, keywords in _KEYWORDS_OF.items() if not keywords.isdisjoint(schema)]
    return spoken_of or list(_KEYWORDS_OF)


def has_plain_enum(schema: Json) -> bool:
    """Whether every value in `enum` is a scalar, and of a type that the schema allows."""
    allowed = {family_of(name) for name in declared_types(schema) or _KEYWORDS_OF}
    return set(map(type_of, keyword(schema, "enum", list))) <= allowed - {"object", "array"}


def split_by_type(schema: Json, staying: Collection[str]) -> None:
    """Turn a list of types with constraints beside it into a union, each of whose branches has its own constraints."""
    if all(name == "type" or name in staying for name in schema):
        return
    types = declared_types(schema)
    moving = {name: schema.pop(name) for name in list(schema) if name in _TYPED_KEYWORDS or name in ("type", "enum")}
    branches = []
    for name in types:
        family = family_of(name)
        branch = {"type": name} | {key: value for key, value in moving.items() if key in _KEYWORDS_OF[family]}
        if "enum" in moving:
            branch["enum"] = [value for value in keyword(moving, "enum", list) if type_of(value) == family]
        if branch.get("enum") != []:
            branches.append(branch)
    schema["anyOf"] = branches


def type_of(value: object) -> str:
    """The type of a JSON value. An integer counts as a number."""
    return _TYPE_OF.get(type(value), "null")


def family_of(name: str) -> str:
    """The name of a type as `type_of` gives it for that type's values."""
    return "number" if name == "integer" else name


def listed_values(schema: Json) -> list[Any]:
    """The values that `const` or `enum` allows, or none if the schema has neither."""
    return [schema["const"]] if "const" in schema else keyword(schema, "enum", list)
