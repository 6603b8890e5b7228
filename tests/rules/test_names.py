"""Every name that goes out changed comes back as the client declared it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.exchange import spelling
from tests.exchange.driver import Conversation, Route, every_client, every_pair, send, streamed_and_json
from tests.exchange.spelling import request
from tests.exchange.vendors import chat_reply, messages_reply
from tests.support import requests
from tests.support.bridge import PROFILES
from tests.support.script import Call
from tests.support.wire import PROTOCOLS

ALIASES = {
    "tool_search": "search_tools",
    "bash_output": "shell_output",
    "task_output": "shell_output",
    "read_multiple_files": "read_file",
}
ALIAS_TABLE = "tool_aliases = { " + ", ".join(f'{name} = "{alias}"' for name, alias in ALIASES.items()) + " }"
LONG = "mcp__" + "server-" * 20


def aliasing(upstream):
    return Route("commandcode") if upstream == "chat" else Route(upstream, ALIAS_TABLE)


def declared(body):
    """The name of each declaration. Unlike `requests.tools`, it shows one that is repeated."""
    tools = [each for tool in body["tools"] for each in tool.get("functionDeclarations", [tool])]
    return [tool.get("function", tool)["name"] for tool in tools]


def calling_all(sent):
    return [Call(name, {"path": str(number)}) for number, name in enumerate(declared(sent.json))]


def there_and_back(client, route, names, stream=False):
    """The wire names, once each tool has been called, restored, and replayed under the name that it went out with."""
    conversation = Conversation(client, tools=names, stream=stream)
    first = conversation.turn(route, calling_all)
    wire = declared(first.sent)
    assert len(set(wire)) == len(names)
    assert [(call.name, call.namespace) for call in first.reply.calls] == [(name, None) for name in names]
    assert [call.name for call in requests.calls(conversation.turn(route).sent)] == wire
    return wire


@every_pair
@streamed_and_json
def test_an_alias_covers_the_declaration_the_choice_and_the_history_and_is_restored(client, upstream, stream):
    history = spelling.round_trip(client, Call("bash_output"))
    body = request(
        client, history, tools=["bash_output"], tool_choice=spelling.forcing(client, "bash_output"), stream=stream
    )

    outcome = send(client, body, aliasing(upstream), Call("shell_output", {"path": "a"}))

    assert declared(outcome.sent) == [call.name for call in requests.calls(outcome.sent)] == ["shell_output"]
    assert requests.settings(outcome.sent)["tool_choice"] == spelling.forcing(upstream, "shell_output")
    assert [(call.name, call.arguments) for call in outcome.reply.calls] == [("bash_output", {"path": "a"})]
    assert b"shell_output" not in outcome.result.body


@pytest.mark.parametrize(("client", "key"), [("chat", "messages"), ("responses", "input")])
def test_an_alias_covers_the_name_on_a_tool_result(client, key):
    body = request(client, spelling.round_trip(client, Call("bash_output")), tools=["bash_output"])
    body[key][-1]["name"] = "bash_output"

    assert send(client, body, aliasing(client)).sent[key][-1]["name"] == "shell_output"


@every_client
@streamed_and_json
@pytest.mark.parametrize(("name", "alias"), ALIASES.items())
def test_each_commandcode_alias_works_alone(client, stream, name, alias):
    assert there_and_back(client, "commandcode", [name], stream) == [alias]


@every_pair
@streamed_and_json
@pytest.mark.parametrize("names", [list(ALIASES), list(reversed(ALIASES))], ids=["forward", "backward"])
def test_of_two_aliases_with_one_target_the_first_declared_keeps_it(client, upstream, stream, names):
    wire = dict(zip(names, there_and_back(client, aliasing(upstream), names, stream), strict=True))

    second = names[2]
    assert wire.pop(second).startswith("shell_output_")
    assert wire == {name: alias for name, alias in ALIASES.items() if name != second}


@every_pair
@streamed_and_json
def test_a_users_own_tools_keep_their_names_beside_the_aliases(client, upstream, stream):
    own = ["search_tools", "read_file", "shell_output"]

    assert there_and_back(client, aliasing(upstream), [*ALIASES, *own], stream)[-3:] == own


@every_pair
@streamed_and_json
def test_a_name_is_restored_only_if_this_request_declared_the_tool(client, upstream, stream):
    made = [Call("search_tools"), Call("read_file"), Call("shell_output")]

    outcome = send(
        client, request(client, tools=["search_tools", "read_file"], stream=stream), aliasing(upstream), made
    )

    assert outcome.reply.calls == made


@every_pair
def test_a_call_to_a_tool_that_is_gone_is_not_passed_off_as_the_users_own_tool(client, upstream):
    body = request(client, spelling.round_trip(client, Call("read_multiple_files")), tools=["read_file"])

    assert requests.calls(send(client, body, aliasing(upstream)).sent)[0].name != "read_file"


@every_pair
def test_two_aliases_may_swap_names(client, upstream):
    assert there_and_back(client, Route(upstream, 'tool_aliases = { a = "b", b = "a" }'), ["a", "b"]) == ["b", "a"]


@every_pair
@streamed_and_json
def test_a_tool_name_too_long_is_shortened_and_restored(client, upstream, stream):
    first, second, fitting = there_and_back(client, upstream, [f"{LONG}a", f"{LONG}b", "x" * 64], stream)

    assert first[:20] == second[:20] == LONG[:20]
    assert fitting == "x" * 64


@every_pair
@streamed_and_json
def test_odd_name_characters_cause_no_collisions(client, upstream, stream):
    assert there_and_back(client, upstream, ["a/b", "a.b", "a_b", "读", "写"], stream)[2] == "a_b"


@every_pair
def test_a_changed_name_does_not_depend_on_the_other_tools(client, upstream):
    assert there_and_back(client, upstream, ["other/tool", LONG])[1:] == there_and_back(client, upstream, [LONG])


@every_pair
@streamed_and_json
def test_a_name_whose_case_changed_returns_in_the_declared_spelling(client, upstream, stream):
    body = request(client, tools=["Bash", "Edit", "edit"], stream=stream)

    reply = send(client, body, upstream, [Call("bash"), Call("edit"), Call("Edit")]).reply

    assert [call.name for call in reply.calls] == ["Bash", "edit", "Edit"]


@pytest.mark.parametrize("client", ["responses", "chat"])
def test_an_alias_applies_inside_a_list_of_allowed_tools(client):
    allowed = {"mode": "required", "tools": [spelling.forcing(client, "bash_output")]}
    choice = {"type": "allowed_tools", **(allowed if client == "responses" else {"allowed_tools": allowed})}

    sent = send(client, request(client, tools=["bash_output", "write"], tool_choice=choice), aliasing(client)).sent

    assert (declared(sent), sent["tool_choice"]) == (["shell_output"], "required")


@streamed_and_json
@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize("name", ["patch", "bash_output", LONG], ids=["plain", "aliased", "long"])
def test_a_chat_clients_custom_tool_comes_back_custom_with_raw_input(upstream, stream, name):
    def answer(sent):
        [tool] = sent.json["tools"]
        wire = tool[tool["type"]]["name"] if "custom" in tool else declared(sent.json)[0]
        if tool.get("type") != "custom":
            return Call(wire, {"input": "raw\ntext"})
        if upstream == "responses":
            return Call(wire, "raw\ntext", kind="custom")
        return chat_reply(
            sent, {"tool_calls": [{"id": "c", "type": "custom", "custom": {"name": wire, "input": "raw\ntext"}}]}
        )

    conversation = Conversation("chat", tools=[{"type": "custom", "custom": {"name": name}}], stream=stream)
    [call] = conversation.turn(aliasing(upstream), answer).reply.calls

    assert (call.name, call.kind, call.arguments) == (name, "custom", "raw\ntext")
    assert "raw" in json.dumps(send("chat", conversation.body, aliasing(upstream)).sent)


NAMES = st.one_of(
    st.sampled_from([*ALIASES, *ALIASES.values(), "web_search", "Read", "read", "a__b", "1st", "_x", "-"]),
    st.text("aA_-./: é", min_size=1, max_size=4),
    st.text(min_size=1, max_size=8),
    st.builds(lambda length, tail: LONG[:length] + tail, st.sampled_from([55, 63, 64, 127]), st.text("ab", max_size=2)),
)


@every_client
@given(
    profile=st.sampled_from(PROFILES), names=st.lists(NAMES, min_size=1, max_size=8, unique=True), stream=st.booleans()
)
def test_any_set_of_tool_names_maps_one_to_one_and_back(client, profile, names, stream):
    wire = there_and_back(client, Route(profile, ALIAS_TABLE), names, stream)

    for name, sent in zip(names, wire, strict=True):
        if name.isascii() and name.isalpha() and len(name) <= 64:
            assert sent == name


@given(profile=st.sampled_from(PROFILES), names=st.lists(NAMES, min_size=1, max_size=4, unique=True))
def test_a_user_may_own_the_very_name_that_another_tool_was_given(profile, names):
    route = Route(profile, ALIAS_TABLE)
    taken = [name for name in there_and_back("chat", route, names) if name not in names]

    assert there_and_back("chat", route, names + taken)[len(names) :] == taken


@streamed_and_json
def test_anthropics_hosted_tool_search_finds_a_tool_under_its_alias_and_the_client_under_its_name(stream):
    def found(name):
        references = [{"type": "tool_reference", "tool_name": name}]
        content = {"type": "tool_search_tool_search_result", "tool_references": references}
        return {"type": "tool_search_tool_result", "tool_use_id": "srvtoolu_1", "content": content}

    hosted = {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}
    use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": hosted["name"], "input": {"query": "output"}}
    tools = [hosted, spelling.function("messages", "bash_output", defer_loading=True)]
    conversation = Conversation("messages", tools=tools, stream=stream)

    first = conversation.turn(
        aliasing("messages"), lambda sent: messages_reply(sent, [use, found("shell_output")], "end_turn")
    )

    assert first.reply.whole["content"] == [use, found("bash_output")]
    assert conversation.turn(aliasing("messages")).sent["messages"][1]["content"] == [use, found("shell_output")]
