"""The fields that a profile adds to a request or takes from it."""

from itertools import pairwise

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Conversation, Route, every_client, send
from tests.exchange.spelling import LIMIT, request, system, user, within
from tests.support.script import Call, Reasoning, Text

NOT_ON_CHATGPT = {
    "max_output_tokens": 100,
    "temperature": 1,
    "top_p": 1,
    "user": "ada",
    "truncation": "auto",
    "stream_options": {"include_obfuscation": False},
    "safety_identifier": "ada",
    "prompt_cache_retention": "24h",
    "service_tier": "flex",
}


@every_client
def test_chatgpt_gets_its_required_fields_and_a_json_client_gets_the_stream_folded(client):
    outcome = send(client, request(client, **{LIMIT[client]: 100}), "chatgpt")

    required = {"store": False, "stream": True, "instructions": "", "tools": [], "parallel_tool_calls": False}
    assert required.items() <= outcome.sent.items()
    assert outcome.sent["include"] == ["reasoning.encrypted_content"]
    assert "max_output_tokens" not in outcome.sent
    assert outcome.noticed == [LIMIT[client]]
    assert (outcome.result.headers["content-type"], outcome.reply.text) == ("application/json", "Done.")


def test_the_fields_that_chatgpt_rejects_are_dropped_with_a_notice():
    outcome = send("responses", request("responses", store=True, **NOT_ON_CHATGPT), "chatgpt")

    assert NOT_ON_CHATGPT.keys().isdisjoint(outcome.sent)
    assert outcome.sent["store"] is False
    assert set(outcome.noticed) == {"store", *NOT_ON_CHATGPT}


def test_chatgpt_keeps_the_priority_tier_and_the_clients_own_includes():
    body = request("responses", service_tier="priority", include=["web_search_call.results"])

    sent = send("responses", body, "chatgpt").sent

    assert sent["service_tier"] == "priority"
    assert sent["include"] == ["web_search_call.results", "reasoning.encrypted_content"]


def test_chatgpt_stores_nothing_so_a_previous_response_is_refused():
    outcome = send("responses", request("responses", previous_response_id="resp_1"), "chatgpt")

    assert "previous_response_id" in outcome.refusal("unsupported_field")


@every_client
def test_chatgpt_gets_developer_in_place_of_system(client):
    sent = send(client, request(client, user("Hi."), system("Be brief.")), "chatgpt").sent

    assert [item["role"] for item in sent["input"]] == ["user", "developer"]


def test_chatgpt_gets_a_list_in_place_of_a_bare_input():
    assert isinstance(send("responses", {"model": "m", "input": "Hi."}, "chatgpt").sent["input"], list)


@pytest.mark.parametrize(("client", "originator"), [("responses", "codex_exec"), ("messages", "toolbridge")])
def test_chatgpt_is_told_who_is_really_calling(client, originator):
    outcome = send(client, request(client), "chatgpt", headers={"originator": "codex_exec"})

    assert outcome.result.sent[0].headers["originator"] == originator


@pytest.mark.parametrize("client", ["messages", "responses"])
def test_a_chat_upstream_is_asked_for_usage_so_streamed_usage_is_not_zero(client):
    outcome = send(client, request(client, stream=True), "chat")

    assert outcome.sent["stream_options"] == {"include_usage": True}
    assert outcome.reply.tokens == (20, 10)


def test_mistral_is_not_sent_the_stream_options_that_it_rejects():
    outcome = send("messages", request("messages", stream=True), "mistral")

    assert "stream_options" not in outcome.sent
    assert outcome.notices == ""


def test_groq_gets_the_output_limit_under_its_own_name():
    sent = send("messages", request("messages", max_tokens=100), "groq").sent

    assert (sent["max_completion_tokens"], sent.get("max_tokens")) == (100, None)


@pytest.mark.parametrize("client", ["responses", "chat"])
def test_cache_breakpoints_mark_the_fixed_prefix_and_the_ends_of_this_request_and_the_last(client):
    def marked(body):
        return [number for number, message in enumerate(body["messages"]) if "cache_control" in message["content"][-1]]

    conversation = Conversation(
        client, system("Be brief."), user("Hi."), tools=["read"], **spelling.effort(client, "low")
    )
    answers = [[Reasoning("Hm."), Call("read"), Call("read")], [Text("So.")]] * 3
    bodies = [conversation.turn("anthropic", answer).sent for answer in answers]

    for earlier, later in pairwise(bodies):
        assert later["system"][-1]["cache_control"] == {"type": "ephemeral"}
        assert marked(later)[-2:] == [len(earlier["messages"]) - 1, len(later["messages"]) - 1]


def test_an_upstream_can_decline_cache_breakpoints_and_drop_block():
    route = Route("messages", "cache_breakpoints = false\ndrop_block = false")

    sent = send("chat", request("chat", tools=["read"], reasoning_effort="high"), route).sent

    assert not any("cache_control" in each or "block_binding" in each for each in within(sent))


@pytest.mark.parametrize(
    ("profile", "model", "asked", "given"),
    [
        ("openai", "gpt-5.5-pro", "low", "medium"),
        ("openai", "gpt-5.5", "max", "xhigh"),
        ("openai", "gpt-5.6", "max", "max"),
        ("deepseek", "deepseek-flash", "none", "none"),
        ("mistral", "mistral-small-latest", "low", "high"),
        ("xai", "grok-4.5", "xhigh", "high"),
        ("xai", "grok-3", "high", None),
    ],
)
def test_each_model_gets_an_effort_that_it_takes(profile, model, asked, given):
    outcome = send("chat", request("chat", reasoning_effort=asked), Route(profile, model=model))

    assert spelling.effort_of(outcome.sent) == given
