"""Declarations, schemas, `tool_choice` and deferred tools."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import (
    TRANSLATED,
    Route,
    every_client,
    every_pair,
    every_translation,
    send,
)
from tests.exchange.spelling import SCHEMA, function, request, user
from tests.support import requests
from tests.support.dialects import PAIRS
from tests.support.samples import capture
from tests.support.script import Call
from tests.support.wire import PROTOCOLS


def schema_sent(client, upstream, schema):
    outcome = send(client, request(client, tools=[function(client, "read", schema)]), upstream)
    return requests.schema(requests.tools(outcome.sent)["read"]), outcome.notices


def allowing(client, mode, *names):
    if client == "genai":
        return spelling.choice(client, mode) | {"allowedFunctionNames": list(names)}
    allowed = {"mode": mode, "tools": [spelling.forcing(client, name) for name in names]}
    return {"type": "allowed_tools", **(allowed if client == "responses" else {"allowed_tools": allowed})}


@every_pair
def test_tools_keep_their_order_descriptions_and_schemas(client, upstream):
    declared = requests.tools(send(client, request(client, tools=["write", "read"]), upstream).sent)

    found = [(name, tool["description"], requests.schema(tool)) for name, tool in declared.items()]
    assert found == [("write", "About write.", SCHEMA), ("read", "About read.", SCHEMA)]


@every_pair
@pytest.mark.parametrize("mode", ["auto", "none", "required"])
def test_each_mode_of_tool_choice_is_mapped(client, upstream, mode):
    sent = send(client, request(client, tools=["read"], tool_choice=spelling.choice(client, mode)), upstream).sent

    assert requests.settings(sent)["tool_choice"] == spelling.choice(upstream, mode)


@every_client
def test_a_forced_tool_is_declared_alone_where_the_choice_cannot_name_it(client):
    body = request(client, tools=["read", "write"], tool_choice=spelling.forcing(client, "write"))

    sent = send(client, body, "llamacpp").sent

    assert (list(requests.tools(sent)), sent["tool_choice"]) == (["write"], "required")


@every_translation
def test_forcing_an_undeclared_tool_is_malformed(client, upstream):
    body = request(client, tools=["read"], tool_choice=spelling.forcing(client, "write"))

    assert "write" in send(client, body, upstream).refusal("malformed_request")


@pytest.mark.parametrize(("client", "upstream"), [pair for pair in TRANSLATED if pair[0] != "messages"])
@pytest.mark.parametrize("mode", ["auto", "required"])
def test_only_the_allowed_tools_can_be_called(client, upstream, mode):
    body = request(client, tools=["read", "list", "write"], tool_choice=allowing(client, mode, "read", "list"))

    sent = send(client, body, upstream).sent

    assert list(requests.tools(sent)) == ["read", "list"]
    assert requests.settings(sent)["tool_choice"] == spelling.choice(upstream, mode)


@pytest.mark.parametrize(("client", "upstream"), [pair for pair in PAIRS if "genai" not in pair])  # it has no ban
def test_a_ban_on_parallel_calls_is_kept(client, upstream):
    def ban(protocol):
        if protocol == "messages":
            return {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
        return {"parallel_tool_calls": False}

    assert ban(upstream).items() <= send(client, request(client, tools=["read"], **ban(client)), upstream).sent.items()


@every_translation
def test_with_no_tools_there_is_no_tool_choice(client, upstream):
    sent = send(client, request(client, tool_choice=spelling.choice(client, "auto")) | {"tools": []}, upstream).sent

    assert {"tools", "tool_choice", "parallel_tool_calls"}.isdisjoint(sent)


@pytest.mark.parametrize("client", ["messages", "chat"])
def test_tools_are_not_strict_unasked_so_optional_parameters_are_not_filled(client):
    assert send(client, request(client, tools=["read"]), "responses").sent["tools"][0]["strict"] is False


@every_pair
def test_a_strict_tool_stays_strict(client, upstream):
    tool = function(client, "read", SCHEMA | {"additionalProperties": False}, strict=True)

    validated = {"mode": "VALIDATED"}  # which is how Gemini makes all its tools strict
    body = request(client, tools=[tool])

    sent = send(client, body, upstream).sent

    assert requests.tools(sent)["read"].get("strict") is True or requests.settings(sent)["tool_choice"] == validated


@pytest.mark.parametrize(("client", "upstream"), [*TRANSLATED, ("responses", "openai"), ("chat", "gemini-chat")])
@pytest.mark.parametrize("combinator", ["anyOf", "oneOf"])
def test_branches_are_merged_so_no_schema_root_is_rejected(client, upstream, combinator):
    by_id = {"type": "object", "properties": {"id": {"type": "integer"}, "path": {"type": "string"}}}
    schema = {combinator: [SCHEMA, {"$ref": "#/$defs/by_id"}], "$defs": {"by_id": by_id | {"required": ["id", "path"]}}}

    sent, _ = schema_sent(client, upstream, schema)

    assert combinator not in sent
    assert (sent["type"], sent["required"]) == ("object", ["path"])
    # The first branch allows other properties, so it takes any `id`.
    assert sent["properties"] == {"path": {"type": "string"}, "id": {"anyOf": [{"type": "integer"}, {}]}}


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_nested_branches_at_a_schema_root_lose_no_property(upstream):
    leaves = [{"type": "object", "properties": {name: {"type": "string"}}} for name in "abc"]

    sent, _ = schema_sent("messages", upstream, {"anyOf": [leaves[0], {"oneOf": leaves[1:]}]})

    assert set(sent["properties"]) == set("abc")


@pytest.mark.parametrize(("client", "upstream"), [*TRANSLATED, ("responses", "openai"), ("chat", "gemini-chat")])
@pytest.mark.parametrize("schema", [{"type": "object"}, {}, None], ids=str)
def test_a_schema_root_gets_the_type_and_properties_that_it_lacks(client, upstream, schema):
    assert schema_sent(client, upstream, schema)[0] == {"type": "object", "properties": {}}


@pytest.mark.parametrize("pattern", [r"^[^\0]+$", r"^\p{L}+$", "^(?!-).+", "(?<=a)b"])
def test_a_schema_regex_that_would_be_rejected_is_dropped_with_a_notice(pattern):
    def schema(**constraint):
        plain = {"type": "string", "pattern": "^[a-z]+$", "default": {"pattern": pattern}}
        return {"type": "object", "properties": {"pattern": plain, "all": {"items": {"type": "string", **constraint}}}}

    sent, notices = schema_sent("messages", "responses", schema(pattern=pattern))

    assert sent == schema()
    assert "pattern" in notices
    assert schema_sent("chat", "messages", schema(pattern=pattern)) == (schema(pattern=pattern), "")


@pytest.mark.parametrize(
    ("client", "tool"),
    [
        ("messages", {"type": "web_fetch_20250910", "name": "web_fetch"}),
        ("messages", {"type": "code_execution_20250825", "name": "code_execution"}),
        ("messages", {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}),
        ("responses", {"type": "file_search", "vector_store_ids": ["vs_1"]}),
        ("responses", {"type": "mcp", "server_label": "docs"}),
        ("responses", {"type": "tool_search", "execution": "server"}),
        ("messages", {"type": "advisor_20260301", "name": "advisor", "model": "claude-opus-5"}),
        ("responses", {"type": "image_generation"}),
        ("responses", {"type": "shell", "environment": {"type": "container_auto"}}),
        ("chat", {"type": "browser_search"}),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else value,
)
def test_another_hosted_tool_is_withheld_beside_others_and_refused_alone(client, tool):
    for upstream in set(PROTOCOLS) - {client}:
        beside = send(client, request(client, tools=["read", tool]), upstream)
        assert list(requests.tools(beside.sent)) == ["read"]
        assert tool["type"] in beside.noticed
        assert tool["type"] in send(client, request(client, tools=[tool]), upstream).refusal("unsupported_tool")


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_deferred_tools_are_revealed_once_referenced_and_without_the_flag(upstream):
    before, after = (
        send("messages", capture(name), upstream).sent for name in ("claude-main", "claude-tool-reference")
    )

    assert "DeferredToolPlaceholder" not in requests.tools(before)
    assert list(requests.tools(after)) == [*requests.tools(before), "WebSearch"]
    assert "WebSearch" in requests.results(after)["toolu_1"]
    assert "defer_loading" not in json.dumps([before, after])


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_loaded_tools_are_appended_in_the_order_of_loading(upstream):
    tools = [*(function("messages", name, defer_loading=True) for name in "abc"), "find"]
    history, seen = [user("Hi.")], []
    for name in "cac":
        call = Call("find")
        history += spelling.calls("messages", call)
        history += spelling.results("messages", (call, [{"type": "tool_reference", "tool_name": name}]))
        seen.append(list(requests.tools(send("messages", request("messages", history, tools=tools), upstream).sent)))

    assert seen == [["find", "c"], ["find", "c", "a"], ["find", "c", "a"]]


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_a_forced_deferred_tool_is_declared(upstream):
    tools = ["find", function("messages", "late", defer_loading=True)]
    body = request("messages", tools=tools, tool_choice=spelling.forcing("messages", "late"))

    assert "late" in requests.tools(send("messages", body, upstream).sent)


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_a_tool_reference_names_the_tool_as_the_upstream_knows_it(upstream):
    route = Route(upstream, 'tool_aliases = { WebSearch = "look_up" }')

    sent = send("messages", capture("claude-tool-reference"), route).sent

    assert "look_up" in requests.tools(sent)
    mentions = 3 if upstream == "genai" else 2  # the reference and the call, and in Gemini's protocol its result
    assert json.dumps(requests.messages(sent)).count("look_up") == mentions


def test_a_definition_that_two_root_branches_share_is_still_required():
    branches = [{"allOf": [{"$ref": "#/$defs/base"}, {"properties": {name: {"type": "string"}}}]} for name in "ab"]

    sent, _ = schema_sent("messages", "chat", {"oneOf": branches, "$defs": {"base": SCHEMA}})

    assert (set(sent["properties"]), sent["required"]) == ({"path", "a", "b"}, ["path"])


def test_a_root_branch_that_refers_to_itself_is_merged_all_the_same():
    node = {"anyOf": [{"$ref": "#/$defs/node"}, SCHEMA]}

    assert schema_sent("messages", "chat", node | {"$defs": {"node": node}})[0]["properties"] == SCHEMA["properties"]


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_a_strict_tool_outside_openais_strict_subset_keeps_its_optional_parameters_with_a_notice(upstream):
    schema = SCHEMA | {"required": [], "additionalProperties": False}

    outcome = send("messages", request("messages", tools=[function("messages", "read", schema, strict=True)]), upstream)

    tool = requests.tools(outcome.sent)["read"]
    assert (tool["parameters"], bool(tool.get("strict")), outcome.noticed) == (schema, False, ["tools.strict"])
