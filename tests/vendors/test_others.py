"""The rules of OpenAI, xAI and the smaller vendors. `send` holds each request to its vendor's contract."""

import re
from fnmatch import fnmatchcase

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import TIDES, Route, every_client, search_capture, send
from tests.exchange.spelling import request
from tests.support import wire
from tests.support.samples import capture
from tests.support.script import Call, Search, Text
from tests.support.upstream import Response
from toolbridge.config.settings import BadSetting
from toolbridge.config.upstreams import PROFILES, UpstreamSettings

LITE = "x-openai-internal-codex-responses-lite"
NEWER_PROFILES = ["azure", "cerebras", "fireworks", "lmstudio", "minimax", "qwen", "together", "vllm", "zai"]


@pytest.mark.parametrize("profile", ["openai", "chatgpt"])
@pytest.mark.parametrize(
    ("model", "has_header", "context"),
    [("gpt-6.2-sol", True, "all_turns"), ("gpt-5.5", False, "all_turns"), ("gpt-5.3-codex", False, None)],
)
def test_codexs_lite_request_loses_what_an_older_model_rejects(profile, model, has_header, context):
    body = request("responses", reasoning={"effort": "low", "context": "all_turns"})

    outcome = send("responses", body, Route(profile, model=model), headers={LITE: "true"})

    assert (LITE in outcome.result.sent[0].headers) == has_header
    assert (outcome.sent["reasoning"].get("context"), outcome.sent["reasoning"]["effort"]) == (context, "low")
    assert ("reasoning.context" in outcome.noticed) == (context is None)


@pytest.mark.parametrize(
    ("asked", "shown"), [("gpt-6.2-sol", "gpt-6.2-sol"), ("gpt-5.5", "gpt-5.2"), ("é\n", "%C3%A9%0A")]
)
def test_the_model_in_a_header_is_the_clients_where_the_route_renamed_it(asked, shown):
    def answer(sent):
        return Response(wire.answer("responses", sent.url, sent.json, Text("Hi.")), headers={"OpenAI-Model": "gpt-5.2"})

    outcome = send("responses", request("responses", model=asked), Route("openai", model="gpt-5.5"), answer)

    assert outcome.result.headers["openai-model"] == shown


def test_chatgpt_gets_the_cache_key_as_its_session():
    [sent] = send("messages", capture("claude-main"), "chatgpt").result.sent

    assert sent.headers["session-id"] == sent.json["prompt_cache_key"]


def test_a_peers_own_session_stays_and_no_cache_key_can_break_the_header():
    def session(headers):
        body = request("responses", prompt_cache_key="a\r\nx-other: b")
        return send("responses", body, "chatgpt", headers=headers).result.sent[0].headers["session-id"]

    assert session({"session-id": "mine"}) == "mine"
    assert session({}).isalnum()


def test_xai_searches_on_responses_without_the_fields_that_it_rejects():
    tool = {"type": "web_search", "external_web_access": True, "search_context_size": "low"}
    body = request("responses", tools=[tool | {"filters": {"blocked_domains": ["spam.example"]}}], metadata={"a": "b"})

    outcome = send("responses", body, Route("xai", "supports_blocked_domains = true"), Search("tides", [TIDES]))

    assert outcome.result.sent[0].url.endswith("/responses")
    assert outcome.sent["tools"] == [{"type": "web_search", "filters": {"excluded_domains": ["spam.example"]}}]
    assert "tools.search_context_size" in outcome.noticed


def test_xai_is_not_sent_more_domains_than_it_takes():
    body = search_capture("claude-search-auto")
    body["tools"][0]["allowed_domains"] = [f"site{number}.example" for number in range(6)]

    assert "at most 5" in send("messages", body, "xai").refusal("allowed_domains")


@pytest.mark.parametrize("profile", NEWER_PROFILES)
@pytest.mark.parametrize("client", ["messages", "responses"])
def test_a_forced_call_works_on_each_vendor(client, profile):
    forced = request(client, tools=["read", "write"], tool_choice=spelling.forcing(client, "read"))

    assert send(client, forced, profile, Call("read", {"path": "a"})).reply.calls[0].name == "read"


@every_client
@pytest.mark.parametrize("model", ["kimi-k2.5", "kimi-k2.6", "kimi-k2.7-code", "kimi-k3"])
def test_each_kimi_is_made_to_call_a_tool_in_a_way_that_it_takes(client, model):
    body = request(client, tools=["read", "write"], tool_choice=spelling.forcing(client, "read"))

    assert send(client, body, Route("kimi", model=model), Call("read", {"path": "a"})).reply.calls[0].name == "read"


def test_lm_studio_is_told_to_answer_with_an_object():
    body = request("chat", response_format={"type": "json_object"})

    assert send("chat", body, "lmstudio", Text("Sure."), Text("{}")).reply.text == "{}"


def test_azures_key_never_goes_to_openai():
    with pytest.raises(BadSetting, match="base_url"):
        UpstreamSettings("azure", {})

    [target] = offline.router(Route("azure", model="gpt-4o").settings).find("any").targets
    assert (target.connection.api_key_env, target.connection.key_header) == ("AZURE_OPENAI_API_KEY", "api-key")
    assert target.profile.limits.max_output_tokens == 16384


@pytest.mark.parametrize("name", PROFILES)
def test_each_built_in_model_has_valid_values_that_no_earlier_glob_hides(name):
    upstream = UpstreamSettings(name, {"base_url": "http://vendor.test/v1"})
    for glob, values in PROFILES[name].get("models", {}).items():
        model = re.sub(r"\[(.)[^]]*\]", r"\1", glob).replace("*", "x")
        given = upstream.profile(model, {}).values()
        first = next(each for each in PROFILES[name]["models"] if fnmatchcase(model, each))
        assert first == glob or "[" in glob
        assert values.keys() <= given.keys(), "a key of another protocol"
