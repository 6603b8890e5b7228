"""A replayed request goes through the bridge or fails clearly. It is never sent as it stands."""

import gzip
import json

import pytest
from mitmproxy import connection, http, io
from mitmproxy.proxy.mode_specs import ProxyMode

from tests.proxy.driving import BUSY, CLIENT_KEY, SAVED, SEARCHED, body, post, read_flows, settings
from tests.support import requests, wire
from tests.support.bridge import KEY, eventually, route, upstream_table
from tests.support.isolation import is_isolated
from tests.support.needs import needs
from tests.support.script import Text
from tests.support.upstream import Response, Stall


def replayed(web):
    web.act(web.last(), "replay")
    return web.last(lambda flow: flow["is_replay"] and flow.get("response", {}).get("timestamp_end"))


@pytest.fixture
def play(start_bridge):
    """Runs `mitmdump -C` to its end, and gives the flows that it saved."""

    def run(path, text, *arguments):
        bridge = start_bridge(text, arguments=["-C", path, "-w", "replayed.mitm", *arguments])
        assert bridge.process.wait(30) == 0
        assert "Traceback" not in bridge.log
        return read_flows(bridge.folder / "replayed.mitm")

    return run


@pytest.fixture
def recorded(tmp_path):
    """A file with one request, as a mitmproxy without the addon saves it."""

    def write(url, content, headers=(), mode="regular"):
        client = connection.Client(peername=("127.0.0.1", 1), sockname=("127.0.0.1", 2), timestamp_start=1)
        client.proxy_mode = ProxyMode.parse(mode)
        flow = http.HTTPFlow(client, connection.Server(address=None))
        flow.request = http.Request.make("POST", url, content, {"x-api-key": CLIENT_KEY})
        flow.request.headers.update(headers)
        with (tmp_path / "recorded.mitm").open("wb") as file:
            io.FlowWriter(file).add(flow)
        return tmp_path / "recorded.mitm"

    return write


@pytest.mark.parametrize("stream", [True, False], ids=["stream", "json"])
@pytest.mark.parametrize("client", wire.PROTOCOLS)
def test_mitmweb_replays_through_the_bridge(web, upstream, client, stream):
    upstream.enqueue(Text("First."), Text("Second."))
    post(web, body("responses", client=client, stream=stream), client)

    assert replayed(web)["response"]["status_code"] == 200

    first, second = upstream.requests
    assert (second.path, second.body, second.headers["authorization"]) == (first.path, first.body, f"Bearer {KEY}")
    assert b"Second." in web.content("response")
    assert "First." not in web.view("response")["text"]
    assert len(web.flows()) == 1


def test_a_refused_flow_can_be_edited_replayed_and_reverted(web, upstream):
    upstream.enqueue(Text("Six."))
    post(web, body("unknown"))
    web.api.put(f"/flows/{web.last()['id']}", json={"request": {"content": json.dumps(body("chat", "edited"))}})

    flow = replayed(web)

    assert requests.text(upstream.requests[0].json) == "edited"
    assert (flow["response"]["status_code"], flow["marked"]) == (200, "")
    assert flow["comment"] == "20→10 · chat/model · for chat"
    web.act(flow, "revert")
    assert "refused: no_route" in web.view("request")["text"]


def test_a_replay_that_fails_is_marked_and_logged_once(web, upstream):
    upstream.enqueue(Text("Six."), Response(wire.error("chat", "Replayed too often."), 429))
    post(web, body("chat"))

    flow = replayed(web)

    assert (flow["response"]["status_code"], flow["marked"]) == (429, "❌")
    assert web.log.count("upstream_error: Replayed too often.") == 1


def test_killing_a_replay_cancels_the_upstream_and_lets_the_next_one_run(web, upstream):
    upstream.enqueue(Text("Six."), Stall(), Text("Seven."), Text("Eight."))
    post(web, body("chat"))
    web.act(web.last(), "replay")
    assert eventually(lambda: len(upstream.requests) == 2, 10)

    web.act(web.last(), "kill")

    assert upstream.requests[1].peer_closed()
    assert web.logs("messages chat -> chat/model | cancelled: ")
    post(web, body("chat"))
    assert replayed(web)["response"]["status_code"] == 200


def test_flows_saved_by_another_process_are_replayed_on_todays_routes(start_bridge, play, upstream):
    upstream.always(Text("First."))
    first = start_bridge(settings(upstream), arguments=["-w", "saved.mitm"])
    for client in wire.PROTOCOLS:
        for stream in (True, False):
            post(first, body("chat", client=client, stream=stream), client)
    first.stop()
    upstream.forget()
    upstream.enqueue(BUSY)
    upstream.always(Text("Second."))

    flows = play(
        first.folder / "saved.mitm", upstream_table("responses", upstream) + route(["responses/a", "responses/b"])
    )

    assert [sent.json["model"] for sent in upstream.requests] == ["a"] + ["b"] * len(flows)  # a rests after failing
    assert {sent.protocol for sent in upstream.requests} == {"responses"}
    assert [b"Second." in flow.response.content for flow in flows] == [True] * 2 * len(wire.PROTOCOLS)


def test_a_flow_saved_by_the_first_version_is_replayed_over_tls(play, start_upstream, authority):
    secure = start_upstream(tls=authority.server_context())
    secure.enqueue(SEARCHED)

    [flow] = play(SAVED, settings(secure), "--set", f"ssl_verify_upstream_trusted_ca={authority.certificate}")

    assert "read_file" in requests.tools(secure.requests[0].json)
    assert b"web_search_tool_result" in flow.response.content


def test_a_bridged_flow_whose_route_is_gone_fails_clearly(play, upstream):
    [flow] = play(SAVED, upstream_table("chat", upstream) + route("chat/model", "other"))

    assert flow.response.headers["x-toolbridge-error"] == "no_route"
    assert upstream.requests == []


@pytest.mark.parametrize(
    ("url", "headers", "mode"),
    [
        ("https://api.anthropic.com/v1/messages?beta=true", {}, "regular"),
        ("https://api.anthropic.com/v1/messages", {"content-encoding": "gzip"}, "regular"),
        ("https://127.0.0.1/v1/messages", {"host": "API.anthropic.com."}, "transparent"),
        ("http://127.0.0.1:3/v1/messages", {}, "reverse:http://127.0.0.1:3"),
        ("http://127.0.0.1:2/v1/messages", {}, "regular"),
    ],
    ids=["vendor", "compressed", "transparent", "reverse", "the proxy's own port"],
)
def test_a_request_recorded_without_the_bridge_is_translated(play, recorded, upstream, url, headers, mode):
    needs(is_isolated(), "a network namespace, so that a fault cannot reach the vendor")
    upstream.enqueue(Text("Six."))
    content = json.dumps(body("chat")).encode()
    path = recorded(url, gzip.compress(content) if "content-encoding" in headers else content, headers, mode)

    [flow] = play(path, settings(upstream), "--set", "keep_host_header")

    [sent] = upstream.requests
    assert sent.protocol == "chat"
    assert CLIENT_KEY not in str(sent.headers)
    assert flow.response.json()["content"][0]["text"] == "Six."


@pytest.mark.parametrize(
    ("content", "status", "paths"),
    [
        (json.dumps(body("chat")), 200, []),
        ('{"model": "chat", "messa', 400, []),
        (json.dumps(body("unrouted")), 200, ["/v1/messages"]),
    ],
    ids=["routed", "malformed", "unrouted"],
)
def test_an_intercepted_host_gets_only_what_it_would_get_live(
    play, recorded, upstream, start_upstream, content, status, paths
):
    vendor = start_upstream()
    for server in (vendor, upstream):
        server.always(Text("Six."))

    [flow] = play(recorded(f"{vendor.url}/v1/messages", content), f'intercept = "127.0.0.1"\n{settings(upstream)}')

    assert flow.response.status_code == status
    assert [sent.path for sent in vendor.requests] == paths
