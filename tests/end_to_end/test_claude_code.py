"""The real Claude Code. It exits 0 after most wrong replies, so its next request is the proof."""

import json
import sys

import pytest

from tests.support import requests, wire
from tests.support.bridge import route, upstream_table
from tests.support.model import calling
from tests.support.samples import ROOT
from tests.support.script import Call, Reasoning, Search, Source, Text, Usage
from tests.support.upstream import Pause, Response

FOREIGN = ["responses", "chat"]
QUESTION = "When is high tide in Brest?"
CITED = Source("https://example.com/tides", "Tide tables")
UNCITED = Source("https://example.org/brest", "Port of Brest")
FINDINGS = [Search("tides in Brest", [CITED, UNCITED]), Text("High tide is at 06:12.", cites=[CITED])]
SUMMARY = "The user wants the tides, and the gauge read 7.1 metres."

# Claude Code forces the search on its older models, and leaves it to the newer ones.
forced_or_not = pytest.mark.parametrize(
    ("model", "forced"), [("claude-sonnet-4-6", True), ("claude-opus-5-6", False)], ids=["forced", "unforced"]
)


def load(tool):
    return calling("ToolSearch", {"query": f"select:{tool}", "max_results": 1})


def web_search(**restrictions):
    return [load("WebSearch"), calling("WebSearch", {"query": "tides in Brest", **restrictions})]


def assert_carries_the_findings(request):
    result = requests.last_result(request.json)
    for finding in (CITED.url, CITED.title, UNCITED.url, "High tide is at 06:12."):
        assert finding in result


@forced_or_not
@pytest.mark.parametrize(("profile", "max_tool_calls"), [("responses", 8), ("chatgpt", None)])
def test_web_search_brings_back_sources_and_an_answer(
    claude, bridge_to, upstream, profile, max_tool_calls, model, forced
):
    upstream.enqueue(*web_search(allowed_domains=["example.com", "example.org"]), FINDINGS, Text("At 06:12."))

    run = claude.run(bridge_to(profile), QUESTION, "--allowedTools", "WebSearch", model=model)

    _, _, search, after = upstream.requests
    [tool] = search.json["tools"]
    assert tool["type"] == "web_search"
    assert tool["filters"] == {"allowed_domains": ["example.com", "example.org"]}
    assert search.json.get("tool_choice", "auto") == ("required" if forced else "auto")
    assert search.json.get("max_tool_calls") == max_tool_calls
    assert_carries_the_findings(after)
    assert run.stdout.strip() == "At 06:12."


@pytest.mark.parametrize("profile", ["responses", "chatgpt"])
def test_blocked_domains_are_refused_once_and_the_model_is_told(claude, start_bridge, upstream, profile):
    bridge = start_bridge(upstream_table(profile, upstream) + route(f"{profile}/upstream-model"))
    upstream.enqueue(*web_search(blocked_domains=["example.net"]), Text("I cannot search like that."))

    claude.run(bridge, QUESTION, "--allowedTools", "WebSearch")

    _, _, after = upstream.requests
    refusal = requests.last_result(after.json)
    assert "424 toolbridge:" in refusal
    assert "blocked_domains" in refusal
    bridge.stop()
    assert bridge.log.count("<< 424") == 1


@forced_or_not
@pytest.mark.parametrize("searcher", ["responses", "messages"])
def test_a_model_on_chat_answers_from_the_routes_search(claude, bridge_to, upstream, searcher, model, forced):
    upstream.enqueue(*web_search(), FINDINGS, Text("At 06:12."))

    run = claude.run(bridge_to("chat", search=searcher), QUESTION, "--allowedTools", "WebSearch", model=model)

    assert [request.protocol for request in upstream.requests] == ["chat", "chat", searcher, "chat"]
    _, _, search, after = upstream.requests
    assert search.json["model"] == "search-model"
    assert "tides in Brest" in requests.text(search.json, "user")
    assert (search.json.get("tool_choice", "auto") not in ("auto", {"type": "auto"})) == forced
    assert_carries_the_findings(after)
    assert run.stdout.strip() == "At 06:12."


def test_an_mcp_tool_with_a_100_character_name_is_called_on_chat(claude, bridge_to, upstream):
    name = "mcp__shouter__shout".ljust(100, "t")
    server = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py"), name.split("__")[-1]]}

    def shout(request):
        [short] = [
            each for each, tool in requests.tools(request.json).items() if tool["description"] == "Shout a word."
        ]
        return Call(short, {"word": "ahoy"})

    upstream.enqueue(load(name), shout, Text("Done."))

    config = json.dumps({"mcpServers": {"shouter": server}})
    claude.run(bridge_to("chat"), "Shout ahoy.", "--mcp-config", config, "--allowedTools", name)

    after = upstream.requests[2].json
    assert requests.last_result(after).startswith("AHOY")
    assert requests.calls(after)[-1].name in requests.tools(after)
    assert max(map(len, requests.tools(after))) <= 64


@pytest.mark.parametrize(
    ("profile", "replayed"),
    [("responses", '"encrypted_content":"b3BhcXVl"'), ("deepseek", '"reasoning_content":"Hm."')],
)
def test_reasoning_returns_to_the_upstream_that_made_it(claude, bridge_to, upstream, profile, replayed):
    upstream.enqueue([Reasoning("Hm.", "b3BhcXVl"), Call("Bash", {"command": "echo tide"})], Text("Done."))

    claude.run(bridge_to(profile), QUESTION)

    assert replayed in upstream.requests[1].body.decode()


@pytest.mark.parametrize("protocol", FOREIGN)
@pytest.mark.parametrize("cause", ["usage", "overflow"])
def test_a_full_context_is_compacted_and_the_work_goes_on(claude, bridge_to, upstream, protocol, cause):
    bridge = bridge_to(protocol)
    full = Usage(input=990_000, cached=900_000) if cause == "usage" else Usage()
    upstream.enqueue(Text("An early answer."), [Text("A later answer."), full])
    claude.run(bridge, "An early question.")
    claude.run(bridge, "A later question.", "--continue")
    if cause == "overflow":
        upstream.enqueue(Response(wire.overflow(protocol), 400))
    upstream.enqueue(Text(f"<summary>{SUMMARY}</summary>"), Text("At 06:12."))

    run = claude.run(bridge, QUESTION, "--continue")

    summarising, after = (requests.text(request.json) for request in upstream.requests[-2:])
    assert "An early answer." in summarising
    assert SUMMARY in after
    assert "An early answer." not in after
    assert run.stdout.strip() == "At 06:12."


def test_model_discovery_finds_the_routed_models(claude, start_bridge, upstream):
    bridge = start_bridge(upstream_table("chat", upstream) + route("chat/upstream-model", "claude-tides"))
    upstream.enqueue(Text("At 06:12."))

    claude.run(bridge, QUESTION, model="claude-tides", env={"CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY": "1"})

    discovered = json.loads((claude.home / ".claude/cache/gateway-models.json").read_text())
    assert [model["id"] for model in discovered["models"]] == ["claude-tides"]


@pytest.mark.parametrize(
    ("keep_alive", "answer"), [(1, "Worth the wait."), (60, "Asked again.")], ids=["with", "without"]
)
def test_only_keep_alives_hold_it_through_a_long_silence(claude, bridge_to, upstream, keep_alive, answer):
    events = wire.stream("chat", [Text("Worth the wait.")])
    upstream.enqueue(Response([*events[:2], Pause(13), *events[2:]]), Text("Asked again."))
    shortest_limit = {"CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": "10000"}

    run = claude.run(bridge_to("chat", settings=f"keep_alive = {keep_alive}"), QUESTION, env=shortest_limit)

    assert run.stdout.strip() == answer
