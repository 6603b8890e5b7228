"""Schemas are written in each vendor's dialect, and replies are held to the client's own."""

import json

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.exchange.driver import Route, every_client, send, streamed_and_json
from tests.exchange.spelling import function, request
from tests.support import requests
from tests.support.dialects import schemas
from tests.support.script import Call, Text
from toolbridge.model.tools import ToolName
from toolbridge.profile.schema_dialects import SCHEMA_DIALECTS
from toolbridge.rules.schemas.dialects import in_dialect

CLAUDE, KIMI = Route("anthropic", model="claude-opus-5"), Route("kimi", model="kimi-k3")


def closed(**properties):
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


PLAIN = closed(n={"type": "integer"})
BOUNDED = closed(n={"type": "integer", "minimum": 1, "maximum": 5, "description": "Stars."})
RECURSIVE = closed(n={"anyOf": [{"$ref": "#"}, {"type": "integer", "maximum": 5}]})
MAP = {"type": "object", "additionalProperties": {"type": "integer", "maximum": 5}}


def with_format(client, schema, **fields):
    spec = {"name": "rating", "schema": schema, "strict": True}
    spelled = {
        "messages": {"output_config": {"format": {"type": "json_schema", "schema": schema}}},
        "responses": {"text": {"format": {"type": "json_schema", **spec}}},
        "chat": {"response_format": {"type": "json_schema", "json_schema": spec}},
        "genai": {"responseMimeType": "application/json", "responseJsonSchema": schema},
    }
    return request(client, **spelled[client], **fields)


def strict(client, schema, name="rate"):
    return function(client, name, schema, strict=True)


@every_client
@streamed_and_json
@pytest.mark.parametrize("schema", [BOUNDED, RECURSIVE, MAP], ids=["bounded", "recursive", "map"])
def test_an_answer_is_held_to_what_claude_could_not_be_sent(client, stream, schema):
    outcome = send(client, with_format(client, schema, stream=stream), CLAUDE, Text('{"n": 9}'), Text('{"n": 3}'))

    assert '\\"maximum\\":5' in json.dumps(outcome.asked[0])
    assert ("output_config" in outcome.asked[0]) == (schema is BOUNDED)
    assert outcome.reply.text == '{"n": 3}'


@every_client
@pytest.mark.parametrize("schema", [BOUNDED, RECURSIVE, MAP], ids=["bounded", "recursive", "map"])
def test_a_strict_call_is_held_to_what_claude_could_not_be_sent(client, schema):
    body = request(client, tools=[strict(client, schema)])

    outcome = send(client, body, CLAUDE, Call("rate", {"n": 9}), Call("rate", {"n": 3}))

    assert outcome.asked[0]["tools"][0].get("strict", False) == (schema is BOUNDED)
    assert [call.arguments for call in outcome.reply.calls] == [{"n": 3}]


def test_a_bound_moves_into_the_description_and_an_open_object_is_closed():
    schema = {"type": "object", "properties": BOUNDED["properties"]}

    sent = send("chat", with_format("chat", schema), CLAUDE).sent["output_config"]["format"]["schema"]

    note = 'Stars.\n\nThe value must also fit this JSON Schema: {"minimum":1,"maximum":5}'
    assert sent == schema | {
        "properties": {"n": {"type": "integer", "description": note}},
        "additionalProperties": False,
    }


@every_client
@pytest.mark.parametrize(
    ("schema", "fitting"),
    [(PLAIN, 20), (PLAIN | {"required": []}, 20), (closed(n={"type": ["integer", "null"]}), 16)],
    ids=["plain", "optional", "unions"],
)
def test_strict_tools_past_claudes_limits_are_checked_by_the_bridge(client, schema, fitting):
    body = request(client, tools=[strict(client, schema, f"f{number}") for number in range(21)])

    outcome = send(client, body, CLAUDE, Call("f20", {"n": "three"}), Call("f20", {"n": 3}))

    assert [bool(tool.get("strict")) for tool in outcome.asked[0]["tools"]] == [n < fitting for n in range(21)]
    assert [call.arguments for call in outcome.reply.calls] == [{"n": 3}]


def test_a_format_for_which_the_strict_tools_leave_no_room_is_told_to_the_model():
    optional = closed(**{f"p{number}": {"type": "integer"} for number in range(13)}) | {"required": []}
    body = with_format("chat", optional, tools=[strict("chat", optional)])

    sent = send("chat", body, CLAUDE, Text("{}")).sent

    assert (sent["tools"][0]["strict"], "output_config" in sent) == (True, False)


def test_a_peers_request_that_claude_takes_is_passed_on_and_its_reply_relayed():
    shared = closed(n={"$ref": "#/definitions/n"}) | {"definitions": {"n": {"type": "string", "format": "date"}}}
    tools = [strict("messages", shared), function("messages", "loose", BOUNDED)]
    body = with_format("messages", PLAIN, tools=tools)

    outcome = send("messages", body, CLAUDE, Text("The upstream's business."))

    assert outcome.sent == body | {"model": "claude-opus-5"}
    assert (outcome.notices, outcome.reply.text) == ("", "The upstream's business.")


@every_client
@pytest.mark.parametrize(
    ("given", "good"),
    [
        ({"type": "string", "anyOf": [{"minLength": 3}, {"enum": ["a"]}]}, "a"),
        ({"$ref": "#/$defs/word", "type": "string", "description": "A word."}, "a"),
        ({"$ref": "#/properties/other"}, 1),
        ({"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}, ["a", 1]),
        ({"type": ["string", "null"], "maxLength": 3}, None),
        ({"enum": ["a", 1, None]}, 1),
        ({"anyOf": [{"type": "string"}, {}]}, [1]),
        (True, {"a": 1}),
    ],
)
def test_kimi_gets_a_schema_that_it_takes_and_that_allows_what_the_clients_did(client, given, good):
    schema = {"type": "object", "properties": {"x": given, "other": {"type": "integer"}}}
    schema["$defs"] = {"word": {"type": "string", "description": "Any word."}}

    outcome = send(client, request(client, tools=[function(client, "f", schema)]), KIMI)

    assert jsonschema_rs.is_valid(requests.schema(requests.tools(outcome.sent)["f"]), {"x": good})
    assert outcome.noticed == ["tools.schema"]


def test_kimi_takes_the_merge_of_a_schemas_root_branches():
    branches = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "name")]

    sent = send("chat", request("chat", tools=[function("chat", "f", {"oneOf": branches})]), KIMI).sent

    assert jsonschema_rs.is_valid(sent["tools"][0]["function"]["parameters"], {"id": "a", "name": 1})


@pytest.mark.parametrize("profile", ["groq", "kimi", "zai"])
def test_too_many_tools_are_refused_with_the_way_out(profile):
    names = [f"tool_{number}" for number in range(129)]

    message = send("messages", request("messages", tools=names), profile).refusal("unsupported_tool")

    assert "129 tools" in message
    assert "MCP servers" in message
    assert len(send("messages", request("messages", tools=names[:128]), profile).sent["tools"]) == 128


def test_a_long_list_of_types_is_not_copied_into_every_branch():
    schema = closed(x={"type": ["string"] * 2000, "anyOf": [{}] * 2000})

    fitted = in_dialect(schema, SCHEMA_DIALECTS["kimi"], ToolName("f"))

    assert fitted.schema == closed(x={"anyOf": [{"type": "string"}] * 2000})


LEAVES = [
    *(True, False, {}, {"type": "string", "maxLength": 1}, {"type": ["integer", "null"], "minimum": 1}),
    *({"enum": ["a", 2, None]}, {"enum": [[], "a"]}, {"const": 2}, {"type": "string", "pattern": r"\ba"}),
    *({"$ref": "#/definitions/word"}, {"$ref": "#/definitions/word", "minLength": 2}, {"type": "object"}),
]


def compound(inner):
    some = st.lists(inner, min_size=1, max_size=3)
    return st.one_of(
        st.builds(lambda key, members: {key: members}, st.sampled_from(["anyOf", "oneOf", "allOf"]), some),
        some.map(lambda members: {"type": "string", "anyOf": members}),
        some.map(lambda members: {"type": "array", "prefixItems": members, "items": False}),
        inner.map(lambda member: {"type": ["array", "null"], "items": member, "minItems": 2}),
        inner.map(lambda member: {"type": "object", "properties": {"a": member}, "required": ["b"]}),
        inner.map(lambda member: {"type": "integer", "not": member}),
        inner.map(lambda member: closed(a=member)),
    )


VALUES = ["a", "ab", 0, 2, None, True, [], ["a"], [2, 2], {}, {"a": "a"}, {"a": 2}, {"a": None, "b": 1}]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from(LEAVES), compound, max_leaves=5))
def test_a_fitted_schema_keeps_the_vendors_rules_and_allows_more_only_if_it_says_so(member):
    schema = json.loads(json.dumps(closed(x=member) | {"definitions": {"word": {"type": "string"}}}))
    before = json.dumps(schema)
    original = jsonschema_rs.validator_for(schema)

    for name, check in [("kimi", schemas.check_kimi), ("claude", lambda root: schemas.check_claude([], [root]))]:
        fitted = in_dialect(schema, SCHEMA_DIALECTS[name], ToolName("f"))
        if fitted is None:
            assert name == "claude"
            continue
        check(fitted.schema)
        validator = jsonschema_rs.validator_for(fitted.schema)
        for value in ({"x": each} for each in VALUES):
            assert validator.is_valid(value) or not original.is_valid(value), value
            assert fitted.is_loosened or original.is_valid(value) or not validator.is_valid(value), value
    assert json.dumps(schema) == before
