"""Codex's kinds of tool, in its three dialects, on upstreams that lack them or know them by other names."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Route, assert_continues, send, streamed_and_json
from tests.exchange.spelling import function, of_type, request, user
from tests.support import requests
from tests.support.model import calling
from tests.support.samples import CAPTURES, capture
from tests.support.script import Call

ALIASES = """tool_aliases = { tool_search = "search_tools", apply_patch = "edit_apply_patch", exec = "run_exec", \
close_agent = "my_close_agent", send_message = "my_send_message" }"""
LACKING = {
    "messages": Route("messages"),
    "chat": Route("chat"),
    "commandcode": Route("commandcode"),
    "no-kinds": Route("responses", "tool_kinds = []"),
}
ROUTES = LACKING | {
    "all-kinds": Route("responses"),
    "aliased": Route("responses", ALIASES),
    "aliased-messages": Route("messages", ALIASES),
    **{
        f"only-{kind}": Route("responses", f'tool_kinds = ["{kind}"]')
        for kind in ("namespace", "custom", "tool_search", "additional_tools")
    },
}
KINDS = {
    "namespace": ["namespace"],
    "custom": ["custom", "custom_tool_call", "custom_tool_call_output"],
    "tool_search": ["tool_search", "tool_search_call", "tool_search_output"],
    "additional_tools": ["additional_tools"],
    "agent_message": ["agent_message", "encrypted_content"],
}
TURNS = [name for name in CAPTURES if name.startswith("codex") and name != "codex-alpha-search"]
PATCH = '*** Begin Patch\n+"é" \\n {}\n*** End Patch'

every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
lacking = pytest.mark.parametrize("route", LACKING.values(), ids=LACKING)


def namespace(name, *tools):
    return {"type": "namespace", "name": name, "description": f"All about {name}.", "tools": list(tools)}


def searching_for_tools(sent):
    name = "search_tools" if "search_tools" in requests.tools(sent.json) else "tool_search"
    return calling(name, {"query": "spawn agent", "limit": 3})(sent)


def carried_on(body, reply, said):
    return body | {"input": body["input"] + reply.entries + spelling.results("responses", (reply.calls[0], said))}


@pytest.mark.parametrize("kept", [None, *KINDS])
@pytest.mark.parametrize("name", TURNS)
def test_a_responses_upstream_gets_no_kind_that_its_profile_lacks(name, kept):
    sent = send("responses", capture(name), Route("responses", f"tool_kinds = {[kept] if kept else []}")).sent

    assert [kind for lacked in KINDS.keys() - {kept} for kind in KINDS[lacked] if of_type(sent, kind)] == []
    assert kept == "namespace" or not any("namespace" in item for item in sent["input"])
    assert kept == "tool_search" or "defer_loading" not in json.dumps(sent)


@every_route
@streamed_and_json
def test_codex_tool_search_loads_a_namespace_whose_tool_can_then_be_called(route, stream):
    body = capture("codex-tool-search") | {"stream": stream}
    [loaded] = of_type(capture("codex-after-tool-search"), "tool_search_output")

    first = send("responses", body, route, searching_for_tools)
    [item] = first.reply.entries
    assert (item["type"], item["execution"]) == ("tool_search_call", "client")
    assert item["arguments"] == {"query": "spawn agent", "limit": 3}

    body = carried_on(body, first.reply, loaded["tools"])
    second = send("responses", body, route, calling("spawn_agent", {"message": "Reply OK."}))
    assert second.reply.calls == [
        Call("spawn_agent", {"message": "Reply OK."}, second.reply.calls[0].id, "multi_agent_v1")
    ]
    assert list(requests.tools(second.sent))[: len(requests.tools(first.sent))] == list(requests.tools(first.sent))

    third = send("responses", carried_on(body, second.reply, "Started."), route)
    assert_continues(second.sent, third.sent)
    for call in requests.calls(third.sent):
        assert ".".join(filter(None, [call.namespace, call.name])) in requests.tools(third.sent)


@pytest.mark.parametrize("route", [ROUTES[name] for name in ("commandcode", "aliased", "aliased-messages")], ids=str)
def test_an_aliased_tool_search_is_a_function_of_that_name_with_codexs_own_description(route):
    body = capture("codex-after-tool-search")
    own = requests.tools(body)["tool_search"]

    sent = send("responses", body, route).sent

    tool = requests.tools(sent)["search_tools"]
    assert (tool["description"], requests.schema(tool)) == (own["description"], own["parameters"])
    assert [(call.name, call.kind) for call in requests.calls(sent)] == [("search_tools", "function")]
    assert "tool_search" not in json.dumps(sent)


@lacking
@streamed_and_json
@pytest.mark.parametrize("own", ["search_tools", "tool_search"])
def test_a_users_function_is_not_mistaken_for_tool_search(route, stream, own):
    body = request("responses", tools=[requests.tools(capture("codex-tool-search"))["tool_search"], own], stream=stream)

    outcome = send(
        "responses", body, route, lambda sent: [Call(name, {"query": "q"}) for name in requests.tools(sent.json)]
    )

    assert own == "tool_search" or list(requests.tools(outcome.sent))[1] == own
    assert [(call.name, call.kind) for call in outcome.reply.calls] == [
        ("tool_search", "tool_search"),
        (own, "function"),
    ]


@every_route
@streamed_and_json
@pytest.mark.parametrize(("name", "tool"), [("codex-tool-search", "apply_patch"), ("codex-lite", "exec")])
def test_no_custom_tool_is_lost_and_its_input_stays_raw(route, stream, name, tool):
    body = capture(name) | {"stream": stream}

    first = send("responses", body, route, calling(tool, PATCH))

    assert [(call.name, call.kind, call.arguments) for call in first.reply.calls] == [(tool, "custom", PATCH)]
    assert b"function_call" not in first.result.body
    second = send("responses", carried_on(body, first.reply, "Applied."), route).sent
    assert requests.calls(second)[-1].arguments in (PATCH, {"input": PATCH})
    assert requests.last_result(second) == "Applied."
    assert_continues(first.sent, second)


@lacking
def test_a_custom_tools_grammar_goes_into_its_description_with_a_notice(route):
    own = requests.tools(capture("codex-tool-search"))["apply_patch"]

    outcome = send("responses", capture("codex-tool-search"), route)

    tool = requests.tools(outcome.sent)["apply_patch"]
    assert own["description"] in tool["description"]
    assert own["format"]["definition"] in tool["description"]
    assert requests.schema(tool)["required"] == ["input"]
    assert "tools.format" in outcome.noticed


@every_route
@streamed_and_json
@pytest.mark.parametrize(
    ("name", "group", "tool"),
    [
        ("codex-inline-namespaces", "multi_agent_v1", "spawn_agent"),
        ("codex-inline-namespaces", "multi_agent_v1", "close_agent"),
        ("codex-lite-tools-update", "collaboration", "spawn_agent"),
    ],
)
def test_no_namespace_is_lost_whether_its_tools_are_inline_or_inside_the_input(route, stream, name, group, tool):
    reply = send("responses", capture(name) | {"stream": stream}, route, calling(tool, {"message": "Hi."})).reply

    assert [(call.namespace, call.name) for call in reply.calls] == [(group, tool)]


@every_route
@streamed_and_json
def test_tools_that_share_a_name_or_a_flat_spelling_each_come_back_as_themselves(route, stream):
    long = "n" * 87
    tools = [
        namespace("a", function("responses", "b__c"), {"type": "custom", "name": "run"}, function("responses", long))
    ]
    tools += [namespace("a__b", function("responses", "c"), function("responses", "run")), "a__b__c", "run"]

    def calling_all(sent):
        declared = requests.tools(sent.json).items()
        spelt = [(*name.rpartition(".")[::2], tool.get("type", "function")) for name, tool in declared]
        return [Call(name, {"input": "x"}, namespace=group or None, kind=kind) for group, name, kind in spelt]

    reply = send("responses", request("responses", tools=tools, stream=stream), route, calling_all).reply

    assert sorted(f"{call.namespace}/{call.name}/{call.kind}" for call in reply.calls) == [
        "None/a__b__c/function",
        "None/run/function",
        "a/b__c/function",
        f"a/{long}/function",
        "a/run/custom",
        "a__b/c/function",
        "a__b/run/function",
    ]


@lacking
def test_a_flattened_namespaces_description_still_reaches_the_model(route):
    tools = [namespace("notes", function("responses", "add"), function("responses", "list"))]

    sent = send("responses", request("responses", tools=tools), route).sent

    assert list(requests.tools(sent)) == ["notes__add", "notes__list"]
    assert "All about notes." in json.dumps(sent)


@every_route
@pytest.mark.parametrize("group", ["notes", "functions"])
def test_a_forced_tool_in_a_namespace_is_named_as_it_is_declared(route, group):
    choice = {"type": "function", "namespace": group, "name": "add"}
    body = request("responses", tools=[namespace(group, function("responses", "add"))], tool_choice=choice)

    sent = send("responses", body, route).sent

    [declared] = requests.tools(sent)
    chosen = sent["tool_choice"].get("function", sent["tool_choice"])
    assert ".".join(filter(None, [chosen.get("namespace"), chosen["name"]])) == declared


@lacking
def test_tools_inside_the_input_add_up_and_the_latest_definition_wins(route):
    body = capture("codex-lite-tools-update")
    of_type(body, "additional_tools")[-1]["tools"][0]["tools"][0]["description"] = "The newer one."

    declared = requests.tools(send("responses", body, route).sent)

    assert len(declared) == len(requests.tools(body))
    assert "The newer one." in declared["exec"]["description"]


@every_route
def test_a_tool_that_two_searches_find_is_declared_once(route):
    body = capture("codex-after-tool-search")
    again = [item | {"call_id": "call_again"} for item in body["input"] if "call_id" in item]
    once = send("responses", body, route).sent

    twice = send("responses", body | {"input": body["input"] + again}, route).sent

    assert list(requests.tools(twice)) == list(requests.tools(once))


@every_route
def test_a_history_of_tool_searches_is_valid_in_a_request_that_declares_no_tools(route):
    """Codex asks a custom provider for its compaction summary in this way."""
    body = capture("codex-after-spawn") | {"tools": []}

    assert len(requests.results(send("responses", body, route).sent)) == 3


@every_route
def test_a_sub_agent_gets_its_task(route):
    assert "Reply OK." in requests.text(send("responses", capture("codex-lite-subagent"), route).sent)


@lacking
@streamed_and_json
def test_a_task_that_nobody_encrypted_is_marked_as_plain_text(route, stream):
    body = capture("codex-lite") | {"stream": stream}

    outcome = send("responses", body, route, calling("spawn_agent", {"task_name": "t", "message": "Hi."}))

    assert '"encrypted":' not in json.dumps(outcome.sent)
    assert outcome.reply.entries[0]["encrypted_function_args"] == []


@pytest.mark.parametrize("upstream", ["messages", "chat"])
def test_a_task_that_openai_really_encrypted_is_said_to_be_unreadable(upstream):
    body = capture("codex-lite-subagent")
    of_type(body, "encrypted_content")[0]["encrypted_content"] = "gAAAAABo" + "x" * 120

    said = requests.text(send("responses", body, upstream).sent)

    assert "OpenAI encrypted, which cannot be read" in said
    assert "gAAAAA" not in said


@pytest.mark.parametrize("route", [ROUTES["no-kinds"], ROUTES["aliased"]], ids=["no-kinds", "aliased"])
def test_an_item_that_changes_its_type_keeps_no_wrong_item_id_prefix(route):
    call = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "c", "name": "apply_patch", "input": PATCH}
    output = {"type": "custom_tool_call_output", "id": "ctco_1", "call_id": "c", "output": "Applied."}
    body = request("responses", user("Hi."), call, output, tools=[{"type": "custom", "name": "apply_patch"}])

    items = send("responses", body, route).sent["input"][1:]

    assert [item["type"] for item in items] == ["function_call", "function_call_output"]
    assert all(item.get("id", "fc").startswith("fc") for item in items)


@every_route
@streamed_and_json
@pytest.mark.parametrize("execution", ["client", "server"])
def test_a_deferred_function_is_loaded_by_either_tool_search_and_may_be_its_own_namespace(route, stream, execution):
    late, never = (function("responses", name, defer_loading=True) for name in ("close_agent", "never"))
    found = {"call_id": "call_found" if execution == "client" else None, "execution": execution}
    history = [
        {"type": "tool_search_call", "arguments": {}, **found},
        {"type": "tool_search_output", "tools": [late], **found},
    ]
    history += [spelling.calls("responses", call := Call("close_agent"))[0] | {"namespace": "close_agent"}]
    history += spelling.results("responses", (call, "Closed."))
    search = requests.tools(capture("codex-tool-search"))["tool_search"]
    body = request("responses", user("Hi."), history, tools=[search, late, never], stream=stream)

    outcome = send("responses", body, route, calling("close_agent", {"path": "a"}))

    declared, replayed = requests.tools(outcome.sent), requests.calls(outcome.sent)[-1]
    assert replayed.name in declared
    assert replayed.namespace in (None, replayed.name)
    assert ("never" in declared) == bool(of_type(outcome.sent, "tool_search"))
    assert [call.name for call in outcome.reply.calls] == ["close_agent"]


@every_route
def test_a_list_of_allowed_tools_also_limits_those_inside_the_input(route):
    allowed = [{"type": "custom", "name": "exec"}, {"type": "function", "namespace": "clock", "name": "sleep"}]
    choice = {"type": "allowed_tools", "mode": "auto", "tools": allowed}

    sent = send("responses", capture("codex-lite") | {"tool_choice": choice}, route).sent

    if sent["tool_choice"] != choice:
        assert [name.replace("_", ".").rpartition(".")[2] for name in requests.tools(sent)] == ["exec", "sleep"]
    else:
        assert {"functions.exec", "clock.sleep"} <= requests.tools(sent).keys()


@every_route
@pytest.mark.parametrize("name", ["codex-inline-namespaces", "codex-lite"])
def test_allowing_a_whole_namespace_allows_its_tools_and_no_others(route, name):
    group = "collaboration" if name == "codex-lite" else "multi_agent_v1"
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "namespace", "name": group}]}
    members = [tool for tool in requests.tools(capture(name)) if tool.startswith(group)]

    sent = send("responses", capture(name) | {"tool_choice": choice}, route).sent

    if sent.get("tool_choice") == choice:
        assert set(members) <= requests.tools(sent).keys()
    else:
        assert len(requests.tools(sent)) == len(members)


@pytest.mark.parametrize("upstream", ["messages", "chat"])
def test_a_hosted_tool_inside_a_namespace_is_withheld_and_its_neighbours_stay(upstream):
    tools = [namespace("notes", function("responses", "add"), {"type": "file_search"})]

    outcome = send("responses", request("responses", tools=tools), upstream)

    assert list(requests.tools(outcome.sent)) == ["notes__add"]
    assert "file_search" in outcome.noticed
