"""Tool schemas on their way to an upstream: merged roots, and Codex's `encrypted` marker."""

import json
import random

import jsonschema_rs
import pytest

from tests.exchange.driver import send
from tests.exchange.spelling import function, request
from tests.support import requests
from tests.support.script import Call

NAMES = "abcd"
VALUES = [0, 3, 7, "", "word", None, {}, {"a": 3}, {"b": "word"}]
RULES = [
    *(True, False, {}, {"type": "integer"}, {"type": "string"}, {"const": 3}),
    *({"minimum": 2}, {"maximum": 5}, {"type": "integer", "maximum": 3}, {"minLength": 1}),
]


def sending(schema, client="messages", upstream="chat", *answers):
    return send(client, request(client, tools=[function(client, "read", schema)]), upstream, *answers)


def schema_sent(*arguments):
    return requests.schema(requests.tools(sending(*arguments).sent)["read"])


def accepts(schema):
    """Also fails for a reference that dangles."""
    return jsonschema_rs.validator_for(schema, offline=True).is_valid


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


class RandomSchema:
    """A root with branches, and the names of the parameters that it declares."""

    def __init__(self, rng):
        self.rng, self.definitions, self.names = rng, {}, set()
        self.places, self.references = [], []
        self.root = self.branch("#", depth=3) | {"anyOf": [self.branch(f"#/anyOf/{n}", 1) for n in range(2)]}
        for reference in self.references:
            reference["$ref"] = rng.choice(self.places)
        self.root["$defs"] = self.definitions

    def branch(self, place, depth):
        rng = self.rng
        names = rng.sample(NAMES, rng.randint(0, 2))
        self.names.update(names)
        self.places += [place, *(f"{place}/properties/{name}" for name in names if rng.random() < 0.1)]
        schema = {"properties": {name: self.rule() for name in names}}
        if rng.random() < 0.2:
            schema["required"] = [rng.choice(NAMES)]
        if rng.random() < 0.2:
            schema[rng.choice(["additionalProperties", "unevaluatedProperties"])] = rng.choice(RULES)
        if rng.random() < 0.1:
            schema["patternProperties"] = {"[ab]": rng.choice(RULES)}
        for combinator in ("allOf", "oneOf") if place == "#" else ("allOf", "oneOf", "anyOf"):
            if depth and rng.random() < 0.25:
                schema[combinator] = [self.branch(f"{place}/{combinator}/{n}", depth - 1) for n in range(2)]
        if depth and rng.random() < 0.1:
            schema |= {"if": {"required": ["a"]}, "then": self.branch(f"{place}/then", depth - 1)}
        if depth and rng.random() < 0.4:
            schema |= ref(self.definition(depth - 1))
        return schema

    def definition(self, depth):
        if self.definitions and self.rng.random() < 0.3:
            return self.rng.choice(list(self.definitions))
        name = f"d{len(self.places)}"
        self.definitions[name] = self.branch(f"#/$defs/{name}", depth)
        return name

    def rule(self):
        if self.rng.random() < 0.8:
            return self.rng.choice(RULES)
        self.references.append({})
        # Inside a value, a reference to any place at all makes no loop without end.
        return {"additionalProperties": self.rng.choice([self.references[-1], {"not": self.references[-1]}])}


def test_a_merged_root_accepts_every_valid_input_and_keeps_every_parameter_and_reference():
    rng, valid = random.Random(1), 0
    for _ in range(400):
        original = RandomSchema(rng)
        merged = schema_sent(original.root)
        before, after = accepts(original.root), accepts(merged)

        assert merged.keys().isdisjoint(["allOf", "anyOf", "oneOf", "$ref"])
        assert set(merged["properties"]) == original.names, original.root
        for _ in range(60):
            arguments = {name: rng.choice(VALUES) for name in rng.sample(NAMES, rng.randint(0, 4))}
            valid += before(arguments)
            assert after(arguments) or not before(arguments), (original.root, arguments)
    assert valid > 3000


@pytest.mark.parametrize("root", [{"oneOf": [ref("alias")]}, ref("alias")], ids=["in-a-branch", "at-the-root"])
def test_parameters_are_found_through_a_chain_of_references_and_beside_one(root):
    alias = ref("real") | {"properties": {"b": {"type": "string"}}}

    merged = schema_sent(root | {"$defs": {"alias": alias, "real": {"oneOf": [closed(a={"type": "integer"})]}}})

    assert merged["properties"] == {"a": {"type": "integer"}, "b": {"type": "string"}}
    assert merged["required"] == ["a"]


def test_bounds_from_all_of_all_apply():
    bounds = [{"type": "integer", "minimum": 1}, {"maximum": 5}]

    merged = schema_sent({"allOf": [{"properties": {"n": bound}} for bound in bounds]})

    assert merged["properties"] == {"n": {"type": "integer", "minimum": 1, "maximum": 5}}


def test_in_draft_7_keywords_beside_a_reference_name_parameters_and_bind_nothing():
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/real", **closed(b={})}

    merged = schema_sent(schema | {"definitions": {"real": {"properties": {"a": {}}}}})

    assert set(merged["properties"]) == {"a", "b"}
    assert accepts(merged)({"a": 1, "c": 1})


@pytest.mark.parametrize("junk", [None, 5, "#/oneOf/x", "//[", [], [[]], [{}], {}, {"a": 5}], ids=json.dumps)
def test_a_keyword_of_the_wrong_type_is_left_for_the_upstream_to_judge(junk):
    keywords = "$ref $id $anchor $schema $defs type properties required allOf anyOf if dependentSchemas pattern"
    for keyword in keywords.split():
        branch = closed(a={keyword: junk}) | {keyword: junk}
        schema = {"oneOf": [branch, closed(b={"$ref": "#/oneOf/0"})], keyword: junk}

        assert "b" in schema_sent(schema, "messages", "responses")["properties"]


def test_a_branch_that_is_no_object_loosens_nothing():
    merged = schema_sent({"anyOf": [ref("nothing"), closed(a={"const": 1})], "$defs": {"nothing": {"type": "null"}}})

    assert (merged["properties"], merged["required"]) == ({"a": {"const": 1}}, ["a"])


@pytest.mark.parametrize(
    ("label", "reference"),
    [
        ({}, "#/oneOf/0/properties/a~1%20"),
        ({}, "urn:tool#/oneOf/0/properties/a~1%20"),
        ({"$anchor": "count"}, "#count"),
        ({"$id": "urn:count"}, "urn:count"),
    ],
)
def test_a_reference_into_a_merged_branch_keeps_its_meaning(label, reference):
    branches = [closed(**{"a/ ": {"type": "integer"} | label}), closed(b={"$ref": reference})]

    fits = accepts(schema_sent({"$id": "urn:tool", "oneOf": branches}))

    assert (fits({"b": 1}), fits({"b": "one"})) == (True, False)


def nested(levels, combinators):
    """Each level has two definitions, which both refer to the two of the next."""
    definitions = {f"{side}{levels}": closed(x={"const": side}) for side in "ab"}
    for level in range(levels):
        for side in "ab":
            branches = [ref(f"a{level + 1}"), ref(f"b{level + 1}"), closed(x={"const": f"{side}{level}"})]
            definitions[f"{side}{level}"] = {combinators[level % len(combinators)]: branches}
    return {"oneOf": [ref("a0"), ref("b0")], "$defs": definitions}


def test_nested_unions_that_share_definitions_stay_small():
    schema = nested(45, ["anyOf", "oneOf"])

    merged = schema_sent(schema)

    assert len(merged["properties"]["x"]["anyOf"]) == 92
    assert len(json.dumps(merged)) < 2 * len(json.dumps(schema))


@pytest.mark.parametrize(
    ("schema", "limit"), [(nested(45, ["anyOf", "allOf"]), "20 times"), (nested(500, ["anyOf"]), "100 levels")]
)
def test_branches_past_a_limit_are_refused_by_the_tools_name(schema, limit):
    message = sending(schema).refusal("malformed_request")

    assert "`read`" in message
    assert limit in message


@pytest.mark.parametrize(("client", "upstream"), [("chat", "llamacpp"), ("chat", "chat"), ("responses", "responses")])
def test_between_peers_a_root_is_left_alone(client, upstream):
    schema = {"oneOf": [closed(a={}), closed(b={})]}

    assert schema_sent(schema, client, upstream) == schema


@pytest.mark.parametrize(
    "keywords",
    [
        {"default": {"encrypted": True}},
        {"const": {"encrypted": True}},
        {"enum": [{"encrypted": True}]},
        {"examples": [{"encrypted": True}]},
        {"x-storage": {"encrypted": True}},
        {"properties": {"encrypted": True}},
        {"patternProperties": {"encrypted": True}},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_data_and_names_are_not_taken_for_codexs_marker(keywords):
    schema = closed(disk=keywords)

    outcome = sending(schema, "responses", "chat", Call("read"))

    assert requests.schema(requests.tools(outcome.sent)["read"]) == schema
    assert "encrypted_function_args" not in outcome.reply.entries[0]


def test_the_marker_is_found_in_a_parameter_that_is_named_like_a_keyword():
    outcome = sending(closed(default={"encrypted": True}), "responses", "chat", Call("read"))

    assert requests.schema(requests.tools(outcome.sent)["read"]) == closed(default={})
    assert outcome.reply.entries[0]["encrypted_function_args"] == []
