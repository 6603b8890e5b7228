"""The log line, and what a flow keeps."""

import json
import re
import threading

import httpx2
import pytest

from tests.proxy.driving import BUSY, CLIENT_KEY, SAVED, SEARCHED, body, post, read_flows, search_body, settings
from tests.support import wire
from tests.support.bridge import KEY, Bridge
from tests.support.script import Text
from tests.support.upstream import Close, Pause, Response

MB = 1024 * 1024
TIME = r" \| \d+\.\d\d s"


@pytest.fixture(scope="module")
def dump(tmp_path_factory, authority, shared_upstream):
    with Bridge(tmp_path_factory.mktemp("dump"), authority, settings(shared_upstream)) as running:
        yield running


def lines(bridge):
    return re.findall(rf"^\[[\d:.]+\] (.*){TIME}$", bridge.log, re.MULTILINE)


@pytest.mark.parametrize(
    ("sent", "answers", "line"),
    [
        pytest.param(
            search_body(),
            [SEARCHED],
            r"messages claude-opus-5-6 -> gateway/gpt-5.5 \| 900 in \(600 cached\), 40 out \| searches: 1"
            r" \| renamed: Read as read_file \| notices: top_k[^|]*",
            id="everything",
        ),
        pytest.param(
            body("chat"), [Text("Six.")], r"messages chat -> chat/model \| 20 in \(0 cached\), 10 out", id="plain"
        ),
        pytest.param(
            body("fallback"),
            [BUSY, Text("Six.")],
            r"messages fallback -> responses/second \| after chat/first failed with 503 upstream_error \| 20 in .*",
            id="fallback",
        ),
        pytest.param(body("chat"), [BUSY], r"messages chat -> chat/model \| upstream_error: Too busy.", id="failed"),
        pytest.param(body("a\nb\x1b"), [], r"messages a%0Ab%1B \| no_route: .*a\\nb\\x1b.*", id="refused"),
        pytest.param([], [], r"messages request at /v1/messages \| malformed_request: .*", id="malformed"),
    ],
)
def test_each_bridged_request_gets_one_log_line(dump, upstream, sent, answers, line):
    before = len(lines(dump))
    upstream.enqueue(*answers)
    post(dump, sent)

    [logged] = lines(dump)[before:]
    assert re.fullmatch(line, logged)


def test_a_client_that_hangs_up_is_logged_as_cancelled(dump, upstream):
    upstream.enqueue(Response([*wire.stream("chat", [Text("At six.")])[:-3], Pause(30)]))
    with httpx2.stream("POST", f"{dump.url}/v1/messages", json=body("chat", stream=True)) as reply:
        next(reply.iter_bytes())

    assert dump.logs("messages chat -> chat/model | cancelled: ")


def test_an_unbridged_stream_flows_freely_and_gets_no_log_line(dump, upstream):
    before, go_on = lines(dump), threading.Event()
    first, *others = wire.stream("messages", [Text("Six.")])
    upstream.enqueue(Response([first, Pause(go_on), *others]))
    with httpx2.stream("POST", f"{upstream.url}/v1/messages", json=body("any"), proxy=dump.url) as reply:
        chunks = reply.iter_bytes()
        assert next(chunks) == first
        go_on.set()
        assert b"".join(chunks) == b"".join(others)

    assert lines(dump) == before


def test_a_saved_flow_has_both_sides_and_no_key_and_opens_without_the_addon(start_bridge, start_web, upstream):
    events = wire.stream("responses", SEARCHED)
    upstream.enqueue(Response(events))
    bridge = start_bridge(settings(upstream), arguments=["-w", "saved.mitm"])
    reply = post(bridge, search_body())
    bridge.stop()

    path = bridge.folder / "saved.mitm"
    [flow] = read_flows(path)
    report = flow.metadata["toolbridge"]
    [call] = report["calls"]
    assert (flow.request.json(), flow.response.content) == (search_body(), reply.content)
    assert (call["body"].encode(), call["reply"].encode()) == (upstream.requests[0].body, b"".join(events))
    assert (call["url"], call["status"]) == (f"{upstream.base_url}/responses", 200)
    assert (report["names"], list(report["notices"])) == ({"Read": "read_file"}, ["top_k"])
    assert [key for key in (KEY, CLIENT_KEY) if key.encode() in path.read_bytes()] == []

    plain = start_web(None, "-r", path)
    assert plain.last(lambda flow: "response" in flow)["response"]["status_code"] == 200
    assert plain.content("response") == reply.content


def test_mitmdump_prints_both_sides_of_a_saved_flow(start_bridge, upstream):
    bridge = start_bridge(settings(upstream), arguments=["-r", SAVED, "--flow-detail", "4", "--set", "keepserving"])

    assert bridge.logs("Call 1: gateway/gpt-5.5 got")
    assert bridge.logs("Call 1: gateway/gpt-5.5 sent")


MEASURE = """
import json

def response(flow):
    calls = flow.metadata.get("toolbridge", {}).get("calls", [])
    sizes = [len(flow.response.raw_content or b""), *(len(call[key]) for call in calls for key in ("body", "reply"))]
    print("kept", json.dumps(sizes))
"""


@pytest.mark.parametrize(("arguments", "size"), [([], 0), (["-w", "saved.mitm"], 4 * MB)], ids=["unseen", "saved"])
def test_bodies_are_kept_only_to_be_seen_and_only_up_to_the_cap(start_bridge, upstream, tmp_path, arguments, size):
    (tmp_path / "measure.py").write_text(MEASURE)
    bridge = start_bridge(settings(upstream), arguments=["-s", tmp_path / "measure.py", *arguments])
    event = b'data: {"choices": [{"delta": {"content": "%s"}}]}\n\n' % (b"tide " * 20_000)
    upstream.always(Response([event] * 50 + wire.stream("chat", [Text("Six.")])))

    bridged = post(bridge, body("chat", "tide " * MB, stream=True))
    unbridged = httpx2.post(f"{upstream.url}/v1/chat/completions", json=body("any"), proxy=bridge.url)

    assert min(len(bridged.content), len(unbridged.content), len(upstream.requests[0].body)) > 4 * MB
    assert [json.loads(sizes) for sizes in re.findall(r"^kept (.*)", bridge.log, re.MULTILINE)] == [[size] * 3, [size]]


def test_refused_and_failed_flows_are_marked_and_can_be_filtered(web, upstream):
    upstream.enqueue(Text("Six."), BUSY, Response([*wire.stream("chat", [Text("At six.")])[:-3], Close()]))
    for name, model in (("good", "chat"), ("refused", "unknown"), ("busy", "chat"), ("cut", "chat")):
        post(web, body(model, name, stream=True))
    httpx2.get(f"{upstream.url}/other", proxy=web.url)

    def matching(expression):
        return [flow.request.json()["messages"][0]["content"] for flow in web.saved(expression)]

    assert [flow["marked"] for flow in web.flows()] == ["", "⛔", "❌", "❌", ""]
    assert matching("~hs x-toolbridge-") == ["good", "refused", "busy", "cut"]
    assert matching("~marked") == ["refused", "busy", "cut"]
    assert matching("~comment ^refused") == ["refused"]
    assert matching("~comment ^failed") == ["busy", "cut"]
    assert matching("~comment stream_truncated") == ["cut"]
    assert matching("~hs x-toolbridge-upstream:.chat/") == ["good", "busy", "cut"]
