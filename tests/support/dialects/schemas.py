"""The schemas that vendors answer with a 400, as assertions. They are written from the vendors' own pages."""

import re

CLAUDE_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
NOT_ON_CLAUDE = {
    *("oneOf", "not", "if", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength"),
    *("maxLength", "maxItems", "uniqueItems", "contains", "prefixItems", "patternProperties", "minProperties"),
}
JSON_TYPES = {"string": (str,), "integer": (int, float), "number": (int, float), "boolean": (bool,)}


def inside(schema):
    for name in ("properties", "$defs", "definitions"):
        yield from schema.get(name, {}).values()
    for name in ("anyOf", "allOf", "oneOf"):
        yield from schema.get(name, [])
    if "items" in schema:
        yield schema["items"]
    if schema.get("additionalProperties") not in (None, True, False, {}):
        yield schema["additionalProperties"]


def every(schema):
    assert isinstance(schema, dict), f"{schema} is not a schema object"
    yield schema
    for member in inside(schema):
        yield from every(member)


def types_of(schema):
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else declared


def target(root, reference):
    assert reference.startswith("#"), "an external reference"
    found = root
    for step in reference.split("/")[1:]:
        found = found[int(step) if isinstance(found, list) else step]
    return found


def assert_not_recursive(root, schema, above=()):
    assert id(schema) not in above, "a recursive schema"
    for member in [*inside(schema), *([target(root, schema["$ref"])] if "$ref" in schema else [])]:
        assert_not_recursive(root, member, (*above, id(schema)))


def check_claude(tools, formats):
    """https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules, for strict schemas."""
    assert len(tools) <= 20, "too many strict tools"
    schemas = [schema for root in (*tools, *formats) for schema in every(root)]
    for root in (*tools, *formats):
        assert_not_recursive(root, root)
    for schema in schemas:
        assert NOT_ON_CLAUDE.isdisjoint(schema), f"an unsupported keyword in {schema}"
        assert not schema.keys().isdisjoint({"type", "anyOf", "allOf", "$ref"}), "a schema with no type"
        assert "object" not in types_of(schema) or schema.get("additionalProperties") is False, "an open object"
        assert "anyOf" not in schema or schema.keys().isdisjoint({"type", "properties"}), "a keyword beside anyOf"
        assert schema.get("minItems", 0) in (0, 1)
        assert schema.get("format", "date") in CLAUDE_FORMATS
        assert not re.search(r"\\[1-9bB]|\(\?[=!<]", schema.get("pattern", "")), "an unsupported pattern"
        assert not any(isinstance(value, dict | list) for value in schema.get("enum", []))
    assert sum(len(each.get("properties", {}).keys() - each.get("required", [])) for each in schemas) <= 24
    assert sum("anyOf" in each or isinstance(each.get("type"), list) for each in schemas) <= 16


def check_kimi(root):
    """docs/walle.md in https://github.com/MoonshotAI/walle, less the unknown keywords that the server lets pass."""
    assert root.get("type") == "object"
    for schema in every(root):
        types = types_of(schema)
        assert sum(key in schema for key in ("type", "anyOf", "$ref")) == 1, f"not one of type, anyOf, $ref: {schema}"
        assert schema.keys().isdisjoint({"oneOf", "allOf", "prefixItems"})
        assert set(schema.get("required", [])) <= schema.get("properties", {}).keys()
        assert len(types) < 2 or schema.keys() <= {"type", "title", "description"}, "a keyword beside several types"
        for value in schema.get("enum", []):
            assert type(value) in JSON_TYPES.get(types[0], (type(None),)), "an enum that does not match its type"
        if "$ref" in schema:
            assert len(schema) == 1, "a keyword beside $ref"
            assert schema["$ref"].startswith("#/$defs/")
            target(root, schema["$ref"])
        if "anyOf" in schema:
            assert schema["anyOf"], "an empty anyOf"
            for branch in schema["anyOf"]:
                assert branch.keys() & schema.keys() <= {"anyOf", "title", "description"}, "a keyword on both levels"
