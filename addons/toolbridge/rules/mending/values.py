"""Giving values the types that a tool's schema has for them."""

from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from operator import is_
from typing import Any

from toolbridge.model.json import Json
from toolbridge.rules.mending.syntax import Unreadable, read_leniently
from toolbridge.rules.schemas.types import family_of, listed_values, type_of
from toolbridge.rules.schemas.walking import COMBINATORS, follow_pointer, keyword, required_names

_NULLS = (None, "null", "None")  # in a call that is written as text, every value is a string
_LARGEST_INTEGER = 2**53  # that every client reads exactly. Spelling out `1e999999` would also take long.
_DEEPEST = 50  # levels of a value that are looked into


class Expected:
    """What a schema says of one place in a value, with its references followed and its branches side by side.

    It only suggests a type. Whether a mended value fits is for the validator to say.
    """

    def __init__(self, schemas: list[Any], root: Json) -> None:
        self._root = root
        self._branches = _branches(schemas, root)
        self._fields: dict[tuple[int, ...], Expected] = {}  # by their schemas, which all entries of a map share
        self.is_unknown = not self._branches

    @cached_property
    def types(self) -> set[str]:
        """The JSON types that are named for this place. An integer counts as a number."""
        return {name for branch in self._branches for name in _types_of(branch)}

    def takes(self, value: object) -> bool:
        return not self.types or type_of(value) in self.types

    @cached_property
    def required(self) -> set[str]:
        return {name for branch in self._branches for name in required_names(branch)}

    @cached_property
    def item(self) -> "Expected":
        return Expected([branch.get("items") for branch in self._branches], self._root)

    def field(self, key: str) -> "Expected":
        schemas = [_property_of(branch, key) for branch in self._branches]
        identity = tuple(map(id, schemas))
        if identity not in self._fields:
            self._fields[identity] = Expected(schemas, self._root)
        return self._fields[identity]


def retyped(value: Json, schema: Json) -> Json:
    """`value`, with each part that has the wrong type read as the right one. The same object if there is none."""
    result: Json = _Walk(_converted, drops_nulls=True).over(value, Expected([schema], schema))
    return result


def with_integers(value: Json, schema: Json) -> Json:
    """`value`, with `3000` for each `3000.0` where a number is expected. The same object if there is none.

    The number is the same. Codex declares its integers as numbers, and then rejects one that has a decimal point.
    """
    result: Json = _Walk(_as_integer, drops_nulls=False).over(value, Expected([schema], schema))
    return result


class _Walk:
    """Applies `change` all through a value, and copies only the lists and objects in which something changed."""

    def __init__(self, change: Callable[[Any, Expected], Any], drops_nulls: bool) -> None:
        self._change = change
        self._drops_nulls = drops_nulls

    def over(self, value: Any, expected: Expected, depth: int = 0) -> Any:
        if depth > _DEEPEST or expected.is_unknown:
            return value
        value = self._change(value, expected)
        if isinstance(value, list):
            items = [self.over(item, expected.item, depth + 1) for item in value]
            return value if all(map(is_, items, value)) else items
        if isinstance(value, dict):
            kept = [key for key in value if not self._is_left_out(key, value[key], expected)]
            fields = {key: self.over(value[key], expected.field(key), depth + 1) for key in kept}
            is_same = len(fields) == len(value) and all(map(is_, fields.values(), value.values()))
            return value if is_same else fields
        return value

    def _is_left_out(self, key: str, value: object, holder: Expected) -> bool:
        """Whether it is a null that can only mean that an optional field is not given."""
        if value not in _NULLS or not self._drops_nulls:
            return False
        expected = holder.field(key)
        return not (expected.takes(value) or expected.takes(None) or key in holder.required)


def _converted(value: Any, expected: Expected) -> Any:
    """Decode a string that stands for another type, or spell out an integer that stands for a string."""
    if expected.takes(value):
        return value
    if type(value) is int and "string" in expected.types:
        return str(value)
    if not isinstance(value, str):
        return value
    try:
        decoded = read_leniently(value)
    except Unreadable:
        return value
    return decoded if expected.takes(decoded) else value


def _as_integer(value: Any, expected: Expected) -> Any:
    if not isinstance(value, Decimal) or "number" not in expected.types:
        return value
    is_whole = -_LARGEST_INTEGER < value < _LARGEST_INTEGER and value == value.to_integral_value()
    return int(value) if is_whole else value


def _branches(schemas: list[Any], root: Json) -> list[Json]:
    """The schemas, and all that they refer to or branch into, each once."""
    found: dict[int, Json] = {}
    waiting = list(schemas)
    while waiting:
        schema = waiting.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting.append(follow_pointer(root, schema.get("$ref")))
            for combinator in COMBINATORS:
                waiting += keyword(schema, combinator, list)
    return list(found.values())


def _types_of(schema: Json) -> list[str]:
    names = keyword(schema, "type", list) or [schema.get("type")]
    types = [family_of(name) for name in names if isinstance(name, str)]
    values = listed_values(schema)
    return types or [type_of(value) for value in values]


def _property_of(schema: Json, key: str) -> Any:
    properties = schema.get("properties")
    if isinstance(properties, dict) and key in properties:
        return properties[key]
    return schema.get("additionalProperties")
