"""Google's `Schema`, a subset of OpenAPI's, as the JSON Schema that other protocols take."""

from contextlib import suppress
from typing import Any

from toolbridge.model.json import Json, Malformed, loads, maybe
from toolbridge.protocols.genai.spelling import camel

_RENAMED = {"defs": "$defs", "ref": "$ref"}
_GOOGLES_OWN = ("propertyOrdering", "nullable", "example")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_HOLDS_SCHEMAS = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")
_HOLDS_NAMED_SCHEMAS = ("properties", "$defs")


def read_schema(holder: Json, json_key: str, google_key: str) -> Json | None:
    """The schema under either key. Gemini CLI puts one of Google's own under the key for JSON Schema."""
    given = maybe(holder, json_key, dict)
    if given is not None and not str(given.get("type")).isupper():
        return given
    given = given or maybe(holder, google_key, dict)
    return None if given is None else _json_schema(given)


def _json_schema(given: Json) -> Json:
    given = camel(given)
    schema = {}
    for key, value in given.items():
        if key not in _GOOGLES_OWN and (key, value) != ("type", "TYPE_UNSPECIFIED"):
            keyword = _RENAMED.get(key, key)
            schema[keyword] = _value_of(keyword, value)
    if schema.get("type") in ("integer", "number", "boolean") and isinstance(schema.get("enum"), list):
        schema["enum"] = [_unquoted(value) for value in schema["enum"]]  # Google's are always strings
    if schema.get("format") == "enum":
        del schema["format"]
    return _or_null(schema) if given.get("nullable") is True else schema


def _value_of(keyword: str, value: Any) -> Any:
    if keyword == "type" and isinstance(value, str):
        return value.lower()
    if keyword == "$ref" and isinstance(value, str):
        return value.replace("#/defs/", "#/$defs/")
    if keyword in _COUNTS:
        return _unquoted(value)  # protobuf writes a 64-bit integer as a string
    if keyword in _HOLDS_SCHEMAS:
        return _nested(value)
    if keyword in _HOLDS_NAMED_SCHEMAS and isinstance(value, dict):
        return {name: _nested(schema) for name, schema in value.items()}
    return value


def _nested(value: Any) -> Any:
    if isinstance(value, list):
        return [_nested(each) for each in value]
    return _json_schema(value) if isinstance(value, dict) else value


def _unquoted(value: Any) -> Any:
    """The number or truth value that a string spells. Anything else stays as it is."""
    if isinstance(value, str):
        with suppress(Malformed):
            spelled = loads(value.encode(errors="replace"))
            if isinstance(spelled, (int, float)):
                return spelled
    return value


def _or_null(schema: Json) -> Json:
    if isinstance(schema.get("type"), str) and "enum" not in schema:
        return schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]}
