"""The real Gemini CLI on the other upstreams, and the real Claude Code and Codex on a Gemini that checks signatures."""

import json

import pytest

from tests.cli.command import Toolbridge
from tests.end_to_end.test_codex_tools import REPORT, TASK, Family
from tests.support import contracts, requests, wire
from tests.support.bridge import route, upstream_table
from tests.support.clients import GeminiCli
from tests.support.model import calling
from tests.support.script import Call, Reasoning, Search, Source, Text, fresh_id
from tests.support.upstream import Pause, Response

TIDES = Source("https://example.com/tides", "Tide tables")
FINDINGS = [Search("tides in Brest", [TIDES]), Text("Marée haute à 06:12.", cites=[TIDES])]
EDIT = {"file_path": "tides.txt", "instruction": "Note the tide.", "old_string": "unknown", "new_string": "06:12"}


@pytest.fixture
def gemini(tmp_path_factory):
    return GeminiCli(tmp_path_factory.mktemp("gemini"))


@pytest.mark.parametrize(("profile", "search"), [("anthropic", None), ("openai", None), ("deepseek", "responses")])
def test_gemini_cli_edits_a_file_searches_and_resumes(gemini, bridge_to, upstream, profile, search):
    tides = gemini.project / "tides.txt"
    tides.write_text("high tide: unknown\n")
    searching = [Reasoning("I should look it up."), Call("google_web_search", {"query": "tides in Brest"})]
    upstream.enqueue(searching, FINDINGS, Call("replace", EDIT), Text("Noted."), Text("Still 06:12."))
    bridge = bridge_to(profile, search=search)

    run = gemini.run(bridge, "Note the tide.", "--yolo", model="any")
    resumed = gemini.run(bridge, "And now?", "--resume", "latest", model="any")

    _, _, found, _, later = upstream.requests
    assert (run.stdout.strip(), resumed.stdout.strip()) == ("Noted.", "Still 06:12."), run.stderr + resumed.stderr
    assert tides.read_text() == "high tide: 06:12\n"
    assert "06:12." in requests.last_result(found.json)
    assert f"[1] Tide tables ({TIDES.url})" in requests.last_result(found.json)
    assert "I should look it up." in found.body.decode()
    assert [call.name for call in requests.calls(later.json)] == ["google_web_search", "replace"]
    for request in (found, later):
        contracts.check(request.json, request.headers, request.protocol, profile)


def test_run_overrides_gemini_clis_login_and_it_reads_keep_alives_and_an_error(gemini, upstream, tmp_path):
    toolbridge = Toolbridge(tmp_path)
    toolbridge.configure("keep_alive = 0.05\n" + upstream_table("chat", upstream) + route("chat/upstream-model"))
    own = gemini.configure(auth="oauth-personal").read_bytes()
    failing = [
        Pause(0.3),
        *wire.stream("chat", [Text("So far.")])[:2],
        b'data: {"error":{"code":400,"message":"Torn."}}\n\n',
    ]
    upstream.enqueue(Response(failing))

    run = toolbridge.wrap(gemini).run(None, "Hello.")

    assert len(upstream.requests) == 1
    assert (run.stdout.strip(), "Torn." in run.stderr, run.returncode != 0) == ("So far.", True, True), run.stderr
    assert gemini.settings.read_bytes() == own


def test_run_serves_gemini_clis_side_requests_where_every_route_has_a_name(gemini, upstream, tmp_path):
    toolbridge = Toolbridge(tmp_path)
    toolbridge.configure(upstream_table("responses", upstream) + '[[routes]]\nmodel = "tides"\nto = "responses/large"')
    upstream.enqueue(Call("google_web_search", {"query": "tides in Brest"}), FINDINGS, Text("At 06:12."))

    run = toolbridge.wrap(gemini).run(None, "When?", "--yolo")

    assert run.stdout.strip() == "At 06:12.", run.stderr
    assert [request.json["model"] for request in upstream.requests] == ["large"] * 3
    assert TIDES.url in requests.last_result(upstream.requests[-1].json)


class StrictGemini:
    """Signs each reply, and answers with a 400 unless each of its calls comes back with that very signature."""

    def __init__(self, model):
        self._model, self._signatures, self.rejected = model, {}, []

    def __call__(self, request):
        try:
            self._check(request)
        except AssertionError as error:
            self.rejected.append(str(error))
            return Response(wire.error("genai", str(error)), 400)
        if request.json.get("tools") == [{"googleSearch": {}}]:
            return FINDINGS
        step, signature = self._model(request), fresh_id("signature")
        if isinstance(step, Call):
            self._signatures[step.id] = signature
        return [Reasoning("", signature), step]

    def _check(self, request):
        contracts.check(request.json, request.headers, "genai", "gemini")
        for part in (part for content in request.json["contents"] for part in content["parts"]):
            if "functionCall" in part:
                assert part["thoughtSignature"] == self._signatures[part["functionCall"]["id"]], "a wrong signature"


def assert_all_went_back(strict, family, answer):
    last = json.dumps(family.parent[-1], ensure_ascii=False)
    assert strict.rejected == []
    assert TASK in requests.text(family.child[0])
    for expected in ("gauge 42", "Marée haute à 06:12.", TIDES.url, REPORT):
        assert expected in last
    assert answer.strip() == "Done."


def test_claude_code_calls_a_tool_searches_and_delegates_on_gemini(claude, bridge_to, upstream):
    family = Family(
        calling("Bash", {"command": "echo gauge $((6 * 7))"}),
        calling("ToolSearch", {"query": "select:WebSearch", "max_results": 1}),
        calling("WebSearch", {"query": "tides in Brest"}),
        calling("Agent", {"description": "Gauge", "prompt": TASK, "run_in_background": False}),
    )
    upstream.always(strict := StrictGemini(family))

    run = claude.run(
        bridge_to("gemini"), "Delegate this.", "--allowedTools", "Bash,WebSearch,Agent", "--permission-mode", "default"
    )

    assert_all_went_back(strict, family, run.stdout)


def test_codex_calls_a_tool_searches_and_delegates_on_gemini(codex, bridge_to, upstream):
    family = Family(
        calling("exec", 'text("gauge " + 6 * 7)'),
        calling("exec", 'text(await tools.web__run({search_query: [{q: "tides in Brest"}]}))'),
        calling("spawn_agent", {"task_name": "gauge", "message": TASK, "fork_turns": "none"}),
        calling("wait_agent", {"timeout_ms": 10_000}),
    )
    upstream.always(strict := StrictGemini(family))

    run = codex.run(bridge_to("gemini"), "Delegate this.", built_in=True, config={"web_search": "live"})

    assert_all_went_back(strict, family, run.stdout)
