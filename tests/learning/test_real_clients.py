"""The real clients, on servers that the bridge knows nothing about."""

import base64
import json

import pytest

from tests.learning.asking import rejecting
from tests.support import requests
from tests.support.bridge import route, upstream_table
from tests.support.model import calling
from tests.support.script import Text
from tests.support.upstream import Response

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
WINDOW = 65536


class SmallServer:
    """vLLM with a text-only model, whose template takes two efforts. It follows a script for what it accepts."""

    def __init__(self, *script):
        self.script = list(script)
        self.outcomes = []

    def __call__(self, request):
        outcome, message = self._examine(request)
        self.outcomes.append(outcome)
        if message:
            return rejecting(message)(request)
        step = self.script.pop(0)
        return step(request) if callable(step) else step

    def _examine(self, request):
        prompt, output, effort = len(request.body) // 4, request.json["max_tokens"], request.json["reasoning_effort"]
        if output > WINDOW:
            return "limit", f"max_tokens={output} cannot be greater than max_model_len={WINDOW}."
        if prompt + output > WINDOW:
            counts = f"you requested {output} output tokens and your prompt contains {prompt} input tokens"
            return "window", f"This model's maximum context length is {WINDOW} tokens. However, {counts}."
        if effort not in ("low", "xhigh"):
            return "effort", f"Unexpected reasoning effort {effort}. Supported types are xhigh (default) and low."
        if b'"image_url"' in request.body:
            return "image", "At most 0 image(s) may be provided in one prompt. (parameter=image)"
        return "ok", None


def test_claude_code_finishes_a_task_with_only_a_base_url_and_pays_for_each_rejection_once(
    claude, start_bridge, upstream
):
    bridge = start_bridge(f'[upstreams.lab]\nbase_url = "{upstream.base_url}"\n' + route("lab/small"))
    picture, note = claude.project / "gauge.png", claude.project / "note.txt"
    picture.write_bytes(base64.b64decode(PIXEL))
    read = calling("Read", {"file_path": str(picture)})
    write = calling("Write", {"file_path": str(note), "content": "I cannot see it."})
    server = SmallServer(read, write, Text("Noted."), Text("Still here."))
    upstream.always(server)

    first = claude.run(bridge, "Note what the gauge shows.", "--allowedTools", "Read,Write")
    second = claude.run(bridge, "Are you there?", "--continue")

    assert server.outcomes == ["limit", "effort", "ok", "image", "ok", "ok", "ok"]
    assert (first.stdout.strip(), second.stdout.strip()) == ("Noted.", "Still here.")
    assert note.read_text() == "I cannot see it."
    assert "takes no images" in requests.text(upstream.requests[-1].json)
    assert bridge.logs('efforts = ["low", "xhigh"], images = false }')


@pytest.mark.parametrize(("name", "protocol"), [("claude", "messages"), ("codex", "responses")])
def test_a_client_reads_a_stream_that_a_fallback_continued_and_is_told_once_of_a_spent_quota(
    request, start_bridge, upstream, name, protocol
):
    client = request.getfixturevalue(name)
    tables = upstream_table("first", upstream, "chat") + upstream_table("second", upstream, protocol, "max_rest = 0")
    bridge = start_bridge("keep_alive = 0.1\n" + tables + route(["first/model", "second/model"]))
    upstream.enqueue(Response({"error": {"message": "Down."}}, 503, delay=0.5), Text("From the second."))

    answered = client.run(bridge, "Hello?")

    assert answered.stdout.strip() == "From the second."
    assert [each.protocol for each in upstream.requests] == ["chat", protocol]

    upstream.forget()
    spent = {"type": "insufficient_quota", "code": "insufficient_quota", "message": "You exceeded your quota."}
    upstream.always(Response(json.dumps({"error": spent}).encode(), 429))
    refused = client.run(bridge, "Hello?")
    assert "quota" in (refused.stdout + refused.stderr).lower()
    assert [each.protocol for each in upstream.requests] == [protocol, "chat"], "each once, and the resting one last"
