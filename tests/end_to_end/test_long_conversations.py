"""The real clients do all that once ended a conversation for good, on upstreams that are strict and take only text."""

import json
import sys
import threading

import pytest

from tests.exchange.spelling import effort_of
from tests.media import samples
from tests.support import requests, strict, wire
from tests.support.bridge import eventually
from tests.support.model import calling
from tests.support.samples import ROOT
from tests.support.script import Text
from tests.support.upstream import Close, Pause, Response

UPSTREAMS = ["chat", "messages", "responses"]
TEXT_ONLY = "images = false\nfiles = false"
SUMMARY = "The user wants the tides, and the gauge read 7.1 metres."


class StrictModel:
    """Scripts the upstream, which answers 400 to any request that is not well formed."""

    def __init__(self, upstream, client):
        self._upstream, self._client = upstream, client
        self.rejections = []

    def will(self, *answers):
        self._upstream.forget()
        self._upstream.enqueue(*(strict.text_only(answer, self._client, self.rejections) for answer in answers))

    @property
    def last(self):
        """The last request since `will`. None may have been rejected, even if the bridge then did better."""
        assert self.rejections == []
        return self._upstream.requests[-1].json


def breaking_off(request):
    """A message, and then a stream that breaks in the middle of a call."""
    events = wire.stream(request.protocol, [Text("I will look."), calling("exec", "LOST")(request)])
    cut = next(place for place, event in enumerate(events) if b'"exec"' in event)
    return Response([*events[: cut + 1], Close()])


@pytest.mark.parametrize("protocol", UPSTREAMS)
def test_codex_goes_on_after_a_goal_an_effort_an_image_a_fault_and_a_compaction(codex, bridge_to, upstream, protocol):
    model = StrictModel(upstream, "responses")
    picture = codex.project / "gauge.png"
    picture.write_bytes(samples.png(64, 64))

    with codex.app_server(bridge_to(protocol, table=TEXT_ONLY), model="gpt-6.2-sol") as app:
        model.will(Text("Hello."))
        app.turn("Hello.", effort="low")

        # A goal starts turn after turn, so the first is answered only once the goal has been cleared.
        cleared = threading.Event()
        model.will(lambda request: Response([Pause(cleared), *wire.stream(request.protocol, [Text("On it.")])]))
        app.call("thread/goal/set", objective="Find the tides.", origin="user")
        assert eventually(lambda: upstream.requests, 30)
        app.call("thread/goal/clear")
        cleared.set()
        app.finish()

        model.will(Text("Thinking harder."))
        app.turn("Think harder.", effort="high")
        assert {"function_call_output", "configuration_update"} <= {item["type"] for item in codex.history()}
        assert "Find the tides." in requests.text(model.last, "user")
        assert effort_of(model.last) == "high"

        viewing = f"image((await tools.view_image({{path: {json.dumps(str(picture))}}})).image_url)"
        model.will(calling("exec", viewing), Text("I cannot see it."))
        app.turn("Read the gauge.")
        assert "input_image" in json.dumps(codex.history())
        assert "image" in requests.last_result(model.last).lower()

        model.will(breaking_off, Text("I have looked."))
        app.turn("Look again.")
        assert "I will look." in requests.text(model.last, "assistant")

        model.will(Text(SUMMARY))
        app.call("thread/compact/start")
        app.finish()
        assert "I have looked." in requests.text(model.last)

        model.will(Text("At 06:12."))
        assert app.turn("When is high tide?")["status"] == "completed"
        assert SUMMARY in requests.text(model.last)
        assert effort_of(model.last) == "high"


@pytest.mark.parametrize("protocol", UPSTREAMS)
def test_claude_code_goes_on_after_an_image_a_pdf_other_tools_and_a_compaction(claude, bridge_to, upstream, protocol):
    model = StrictModel(upstream, "messages")
    bridge = bridge_to(protocol, table=TEXT_ONLY)
    picture, report = claude.project / "gauge.png", claude.project / "report.pdf"
    picture.write_bytes(samples.png(64, 64))
    report.write_bytes(samples.pdf("The gauge read 7.1 metres."))
    server = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py"), "shout"]}
    with_server = ["--mcp-config", json.dumps({"mcpServers": {"shouter": server | {"alwaysLoad": True}}})]

    model.will(*(calling("Read", {"file_path": str(path)}) for path in (picture, report)), Text("I have read them."))
    claude.run(bridge, "Read the gauge and the report.")
    assert "The gauge read 7.1 metres." in requests.text(model.last)
    assert "Write" in requests.tools(model.last)

    model.will(calling("shout", {"word": "ahoy"}), Text("I have shouted."))
    changes = [*with_server, "--allowedTools", "mcp__shouter__shout", "--disallowedTools", "Write", "--effort", "low"]
    claude.run(bridge, "Shout ahoy.", "--continue", *changes)
    assert requests.last_result(model.last).startswith("AHOY")
    assert len(upstream.requests) == 2
    assert effort_of(model.last) == "low"
    assert "Write" not in requests.tools(model.last)

    model.will(Text(f"<summary>{SUMMARY}</summary>"))
    claude.run(bridge, "/compact", "--continue")
    assert "Shout ahoy." in requests.text(model.last)

    model.will(Text("At 06:12."))
    run = claude.run(bridge, "When is high tide?", "--continue")
    assert SUMMARY in requests.text(model.last)
    assert run.stdout.strip() == "At 06:12."
