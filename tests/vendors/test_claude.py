"""What Claude's models take differs by model. `send` holds each request to Anthropic's own rules."""

import itertools

import pytest

from tests.exchange import spelling
from tests.exchange.driver import TIDES, Route, every_client, search_capture, send, streamed_and_json
from tests.exchange.spelling import request, user
from tests.support.samples import capture
from tests.support.script import Call, Reasoning, Search, Text

MODELS = [
    *("haiku-4-5-20251001", "opus-4-5", "sonnet-4-6", "opus-4-7", "opus-4-8", "opus-5", "sonnet-5", "fable-5"),
    *("fable-5-1", "haiku-5-5", "sonnet-5-5", "opus-5-5", "sonnet-5-6", "opus-5-6"),
]
THINKING = [{"type": "adaptive"}, {"type": "enabled", "budget_tokens": 2048}, {"type": "disabled"}]
THINKING += [{"type": "between_tools"}]
SEARCHED = [Search("tides", [TIDES]), Text("High tide is at six.", [TIDES])]


def claude(model):
    return Route("anthropic", model=f"claude-{model}")


@pytest.mark.parametrize("model", MODELS)
def test_every_model_takes_whatever_settings_a_peer_had_for_another(model):
    effort_only = {"role": "system", "content": [], "output_config": {"effort": "high"}}
    for thinking, effort in itertools.product(THINKING, ["low", "max"]):
        body = request("messages", user("Hi."), effort_only, thinking=thinking, top_k=5)

        outcome = send("messages", body | spelling.effort("messages", effort), claude(model))

        assert outcome.reply.text == "Done."


@pytest.mark.parametrize(
    ("model", "asked", "effort", "sent", "sent_effort"),
    [
        ("opus-5", THINKING[1], None, {"type": "adaptive", "display": "summarized"}, "low"),
        ("opus-5", THINKING[1] | {"display": "omitted"}, "max", {"type": "adaptive", "display": "omitted"}, "max"),
        ("opus-5", THINKING[2], "max", THINKING[2], "high"),
        ("opus-5", THINKING[3], None, THINKING[2], None),
        ("sonnet-5-5", THINKING[2], None, THINKING[3], None),
        ("opus-5-6", THINKING[2], None, None, "low"),
        ("sonnet-4-6", THINKING[1], None, THINKING[1], None),
    ],
)
def test_a_peers_thinking_becomes_the_nearest_that_the_model_takes(model, asked, effort, sent, sent_effort):
    body = request("messages", thinking=asked, output_config={"effort": effort} if effort else {})

    outcome = send("messages", body, claude(model))

    assert (outcome.sent.get("thinking"), spelling.effort_of(outcome.sent)) == (sent, sent_effort)
    assert bool(outcome.noticed) == ((sent, sent_effort) != (asked, effort))


@every_client
def test_a_call_that_cannot_be_forced_is_asked_for_and_checked(client):
    body = request(client, tools=["read", "write"], tool_choice=spelling.forcing(client, "read"))

    outcome = send(client, body, claude("opus-5-6"), Text("No."), Call("read", {"path": "a"}))

    assert [sent["tool_choice"]["type"] for sent in outcome.asked] == ["auto", "auto"]
    assert [call.name for call in outcome.reply.calls] == ["read"]


def test_the_bridges_own_search_works_on_a_model_that_takes_no_forced_call():
    settings = Route("chat", search="anthropic").settings.replace("search-model", "claude-opus-5-6")
    answers = [Call("web_search", {"query": "tides"}), SEARCHED, Text("At six.")]

    outcome = send("responses", request("responses", tools=["read"], search={}), settings, *answers)

    [search] = outcome.searched
    assert search["tool_choice"] == {"type": "auto"}
    assert "You must call the tool `web_search`" in str(search["system"])
    assert "High tide is at six." in str(outcome.asked[-1])
    assert outcome.reply.text == "At six."


def test_claude_codes_search_works_on_a_model_that_takes_no_forced_call():
    body = search_capture("claude-search-auto") | {"tool_choice": {"type": "tool", "name": "web_search"}}

    outcome = send("messages", body, claude("opus-5-6"), SEARCHED)

    assert outcome.sent["tool_choice"] == {"type": "auto"}
    assert outcome.reply.text == "High tide is at six."


def test_codex_gets_the_words_that_newer_models_put_into_thinking():
    body = request("responses", tools=["read"], reasoning={"effort": "low"}, stream=True)

    outcome = send("responses", body, claude("opus-5-5"), [Reasoning("I will read it."), Call("read", {"path": "a"})])

    assert outcome.sent["thinking"]["display"] == "summarized"
    assert outcome.reply.reasoning == "I will read it."
    assert "display" not in send("responses", body, claude("opus-5")).sent["thinking"]


@streamed_and_json
@pytest.mark.parametrize(("model", "limit"), [("opus-5", 128000), ("haiku-4-5", 64000)])
def test_a_stream_with_no_output_limit_gets_the_models_own(model, limit, stream):
    sent = send("responses", request("responses", stream=stream), claude(model)).sent

    assert sent["max_tokens"] == (limit if stream else 32000)


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5.6", "~anthropic/claude-opus-latest", "openai/gpt-5.5"])
def test_claude_is_cached_through_openrouter_on_one_provider(model):
    outcome = send("messages", capture("claude-main"), Route("openrouter", model=model))

    assert outcome.sent.get("cache_control") == ({"type": "ephemeral"} if "claude" in model else None)
    assert outcome.result.sent[0].headers["x-session-id"]


def test_a_peers_own_breakpoints_are_not_added_to_on_openrouter():
    marked = user([{"type": "text", "text": "Hi.", "cache_control": {"type": "ephemeral"}}])

    outcome = send("chat", request("chat", marked), Route("openrouter", model="anthropic/claude-opus-5"))

    assert "cache_control" not in outcome.sent
