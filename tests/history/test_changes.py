"""What clients put into a history when a conversation's goal, settings or tools change."""

import json

import pytest

from tests.exchange.driver import Route, send
from tests.exchange.spelling import assistant, effort_of, function, of_type, request, system, user
from tests.support import requests, strict
from tests.support.dialects import PROTOCOLS

on_plain_profiles = pytest.mark.parametrize("upstream", PROTOCOLS)


def accepted(client, body, upstream):
    """What a server that knows none of the vendors' extensions gets."""
    outcome = send(client, body, upstream)
    strict.check(outcome.sent, outcome.result.sent[0].headers, upstream, upstream, translated=client != upstream)
    return outcome.sent


def update(**fields):
    return {"type": "configuration_update", **fields}


def change(kind, name):
    return system([{"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": name}}])


GOAL = {"type": "function_call_output", "namespace": "agent", "name": "goal_objective", "output": "Count to three."}
LOW_THEN_HIGH = [update(reasoning={"effort": "low"}), assistant("Hello."), update(reasoning={"effort": "high"})]
DEFERRED = function("messages", "write", defer_loading=True)


@on_plain_profiles
def test_an_output_with_no_call_is_user_text_headed_by_its_name(upstream):
    sent = accepted("responses", request("responses", GOAL), upstream)

    assert requests.text(sent, "user").split() == ["agent.goal_objective:", "Count", "to", "three."]


@on_plain_profiles
def test_the_last_update_is_the_effort(upstream):
    body = request("responses", user("Hi."), LOW_THEN_HIGH, user("More."), reasoning={"effort": "medium"})

    assert effort_of(accepted("responses", body, upstream)) == "high"


@on_plain_profiles
def test_so_is_the_effort_of_the_last_system_message(upstream):
    lower = system([]) | {"output_config": {"effort": "low"}}
    first = system("Be brief.") | {"output_config": {"effort": "high"}}
    body = request("messages", user("Hi."), first, assistant("Hello."), user("More."), lower)

    sent = accepted("messages", body | {"output_config": {"effort": "high"}}, upstream)

    assert effort_of(sent) == "low"
    assert "high" not in json.dumps(sent)


@on_plain_profiles
def test_an_update_of_the_format_is_sent_and_checked(upstream):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    shape = {"type": "json_schema", "name": "count", "schema": schema}

    outcome = send("responses", request("responses", user("Hi."), update(text={"format": shape})), upstream)

    assert outcome.reply.text == '{"n": 1}'


@on_plain_profiles
@pytest.mark.parametrize(
    ("tools", "left"),
    [
        ({"remove": [{"type": "function", "name": "read"}, {"type": "web_search"}]}, ["write"]),
        ({"replace": [{"reference": {"type": "function", "name": "read"}}]}, ["read"]),
        ({"replace": [{"definition": function("responses", "list")}]}, ["list"]),
    ],
)
def test_an_update_of_the_tools_leaves_only_those_that_it_allows(upstream, tools, left):
    body = request("responses", user("Hi."), update(tools=tools), tools=["read", "write", {"type": "web_search"}])

    assert list(requests.tools(accepted("responses", body, upstream))) == left


@on_plain_profiles
@pytest.mark.parametrize(
    ("changes", "offered"),
    [
        ([change("addition", "write")], ["read", "write"]),
        ([change("addition", "write"), change("removal", "read")], ["write"]),
        ([change("removal", "read"), change("addition", "read"), change("removal", "write")], ["read"]),
    ],
)
def test_an_added_tool_is_loaded_and_a_removed_one_withdrawn(upstream, changes, offered):
    sent = accepted("messages", request("messages", user("Hi."), changes, tools=["read", DEFERRED]), upstream)

    assert list(requests.tools(sent)) == offered
    assert not any(tool.get("defer_loading") for tool in sent["tools"])


@on_plain_profiles
def test_a_tool_that_is_defined_in_the_history_is_declared(upstream):
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": function("messages", "list")}}

    assert list(requests.tools(accepted("messages", request("messages", user("Hi."), system([added])), upstream))) == [
        "list"
    ]


def test_the_vendors_themselves_get_their_extensions_as_they_are():
    codex = request("responses", GOAL, LOW_THEN_HIGH, user("More."), tools=[{"type": "shell"}])
    changes = [change("addition", "write"), system([]) | {"output_config": {"effort": "low"}}]
    claude = request("messages", user("Hi."), changes, tools=[DEFERRED, {"type": "bash_20250124", "name": "bash"}])

    for client, body, vendor in [("responses", codex, "openai"), ("messages", claude, "anthropic")]:
        assert send(client, body, vendor, contract=False).sent == body | {"model": "upstream-model"}


def test_a_renamed_tool_is_added_by_its_wire_name():
    body = request("messages", user("Hi."), change("addition", "write"), tools=[DEFERRED])

    sent = send("messages", body, Route("anthropic", 'tool_aliases = { write = "put" }')).sent

    assert of_type(sent, "tool_addition")[0]["tool"]["name"] == "put"


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_deferred_tools_come_into_sight_when_their_hosted_search_is_withheld(upstream):
    search = {"type": "tool_search_tool_regex", "name": "tool_search_tool_regex"}

    assert list(requests.tools(send("messages", request("messages", tools=[search, DEFERRED]), upstream).sent)) == [
        "write"
    ]


@on_plain_profiles
def test_a_reference_to_reasoning_is_dropped_and_any_other_names_the_setting(upstream):
    def referring(prefix):
        reference = {"type": "item_reference", "id": f"{prefix}_tb1_a3c069aa"}
        return send("responses", request("responses", user("Hi."), reference, user("And?")), upstream)

    assert not of_type(referring("rs").sent, "item_reference")
    assert "`store: false`" in referring("msg").refusal("unsupported_content")


def test_a_compaction_that_only_openai_can_read_is_refused_under_its_other_name_too():
    body = request("responses", {"type": "context_compaction", "encrypted_content": "gAAAAAB"}, user("Hi."))

    assert send("responses", body, "chat").refusal("unreadable_compaction")


def searching(domain):
    return {"type": "web_search", "filters": {"allowed_domains": [domain]}}


def adding(domain):
    return {"type": "additional_tools", "role": "developer", "tools": [searching(domain)]}


@pytest.mark.parametrize(
    ("own", "history", "in_force"),
    [
        (["a.example"], [update(tools={"add": [{"definition": searching("b.example")}]})], "b.example"),
        (["a.example"], [update(tools={"replace": [{"definition": searching("b.example")}]})], "b.example"),
        (["a.example"], [adding("b.example")], "a.example"),
        ([], [adding("a.example"), adding("b.example")], "b.example"),
    ],
)
def test_a_search_that_is_declared_again_has_one_of_its_declarations_restrictions(own, history, in_force):
    body = request("responses", user("Hi."), history, user("More."), tools=["read", *map(searching, own)])

    sent = send("responses", body, "anthropic").sent

    assert requests.tools(sent)["web_search"]["allowed_domains"] == [in_force]
