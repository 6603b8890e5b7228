"""Connections are shared, reused and closed when they should be."""

import signal
import threading

import psutil
import pytest

from tests.faults.client import PAIRS, PATIENCE, SEARCH, Reply, ask, connect, receive, send
from tests.faults.multiplexed import INTERCEPT, Multiplexed
from tests.faults.servers import CHUNKED, OPENING, WHOLE, RawUpstream, chunked, halves, interrupted
from tests.support import requests, wire
from tests.support.bridge import eventually, route, upstream_table
from tests.support.script import Call, Search, Text
from tests.support.upstream import Close, Pause, Response, Stall

EVENTS = wire.stream("chat", [Text(WHOLE)])


@pytest.mark.parametrize(("client", "profile"), PAIRS)
@pytest.mark.parametrize("answer", [Stall(), interrupted(Stall())], ids=["before-headers", "in-mid-stream"])
@pytest.mark.parametrize("stream", [True, False], ids=["stream", "json"])
def test_a_client_that_hangs_up_cancels_the_upstream_request(gateway, upstream, client, profile, answer, stream):
    upstream.enqueue(answer)
    with connect(gateway) as connection:
        send(connection, client, f"{profile}-then-chat", stream=stream)
        assert eventually(lambda: upstream.requests, PATIENCE)
        if stream and callable(answer):
            connection.getresponse().close()
    assert upstream.requests[0].peer_closed(PATIENCE)
    assert len(upstream.requests) == 1


def test_a_client_that_hangs_up_cancels_a_search_that_runs_for_it(gateway, upstream):
    upstream.enqueue(Call("web_search", {"query": "tides"}), Stall())
    with connect(gateway) as connection:
        send(connection, "messages", "searching", tools=[SEARCH, {"name": "read", "input_schema": {"type": "object"}}])
        assert eventually(lambda: len(upstream.requests) == 2, PATIENCE)
    assert upstream.requests[1].peer_closed(PATIENCE)


@pytest.mark.parametrize("profile", ["chatgpt", "responses"])
@pytest.mark.parametrize("stream", [True, False], ids=["stream", "json"])
def test_the_search_limit_closes_the_upstream_connection_and_not_the_clients(gateway, upstream, profile, stream):
    events = wire.stream("responses", [Search("first"), Search("second")])
    second = max(index for index, event in enumerate(events) if b"output_item.added" in event)
    upstream.enqueue(Response([*events[: second + 1], Stall()]), Text(WHOLE))
    with connect(gateway) as connection:
        send(connection, "messages", profile, stream=stream, tools=[SEARCH | {"max_uses": 1}])
        reply = receive(connection)
        assert reply.finished
        assert b"max_uses_exceeded" in reply.body
        assert upstream.requests[0].peer_closed()
        send(connection, "messages", profile)
        assert receive(connection).answer == WHOLE


def test_a_kept_alive_client_recovers_after_a_refused_connection(start_bridge):
    with RawUpstream(listening=False) as late:
        bridge = start_bridge(upstream_table("chat", late) + route("chat"))
        with connect(bridge) as connection:
            send(connection, "messages", "any")
            assert receive(connection).code == "upstream_unreachable"
            first = connection.sock
            late.answers.append([CHUNKED + chunked(EVENTS)])
            late.listen()
            send(connection, "messages", "any")
            assert receive(connection).answer == WHOLE
            assert connection.sock is first


def test_a_kept_alive_client_reuses_one_upstream_connection_through_errors(gateway, raw):
    busy = b"HTTP/1.1 429 Too Many Requests\r\ncontent-length: 5\r\n\r\nBusy."
    raw.answers += [[CHUNKED + chunked(EVENTS)], [busy]] * 3
    with connect(gateway) as connection:
        for expected in [200, 429] * 3:
            send(connection, "messages", "raw")
            assert receive(connection).status == expected
    assert len(set(raw.peers)) == 1


@pytest.mark.parametrize(
    "first",
    [
        pytest.param([CHUNKED.replace(b"OK", b"OK\r\nconnection: close") + chunked(EVENTS), Close()], id="closed"),
        pytest.param([CHUNKED + chunked(EVENTS, end=b"")], id="body-never-ends"),
        pytest.param([CHUNKED + chunked(EVENTS, end=b"oops\r\n")], id="bad-last-chunk"),
        pytest.param([CHUNKED + chunked(EVENTS) + b"surplus"], id="surplus-bytes"),
        pytest.param([CHUNKED + chunked(EVENTS) + CHUNKED + chunked(halves("chat")[0], b"")], id="surplus-reply"),
    ],
)
def test_an_upstream_connection_that_is_spoilt_is_not_used_again(gateway, raw, first):
    raw.answers += [first, [CHUNKED + chunked(EVENTS)]]
    with connect(gateway) as connection:
        for _ in range(2):
            send(connection, "messages", "raw")
            assert receive(connection).answer == WHOLE
    assert len(set(raw.peers)) == 2


def test_a_kept_alive_connection_that_the_upstream_closes_as_it_is_reused_is_replaced(gateway, raw):
    raw.answers += [[CHUNKED + chunked(EVENTS)], [Close()], [CHUNKED + chunked(EVENTS)]]
    with connect(gateway) as connection:
        for _ in range(2):
            send(connection, "messages", "raw")
            assert receive(connection).answer == WHOLE


def test_twenty_streams_on_one_http2_connection_make_progress_together(gateway, upstream, authority):
    go_on = threading.Event()
    upstream.always(lambda request: interrupted(Pause(go_on), text=OPENING + requests.text(request.json))(request))
    with Multiplexed(gateway, authority) as client:
        streams = {client.send(*PAIRS[n % len(PAIRS)], f"Stream {n}."): f"Stream {n}." for n in range(20)}
        client.read_until(lambda: all(OPENING.encode() in client.replies[stream].body for stream in streams))
        assert not client.ended
        go_on.set()
        for stream, own in streams.items():
            assert client.receive(stream).answer == OPENING + own


def test_cancelling_one_http2_stream_cancels_its_upstream_request_alone(gateway, upstream, authority):
    go_on = threading.Event()
    upstream.always(interrupted(Pause(go_on)))
    with Multiplexed(gateway, authority) as client:
        kept, cancelled = client.send("responses", "chat"), client.send("responses", "messages")
        client.read_until(lambda: all(reply.body for reply in client.replies.values()))
        client.cancel(cancelled)
        assert next(each for each in upstream.requests if each.protocol == "messages").peer_closed(PATIENCE)
        go_on.set()
        assert client.receive(kept).answer == WHOLE


def test_an_http2_request_that_is_cancelled_as_it_is_sent_does_not_run_on(gateway, upstream, authority):
    upstream.always(lambda request: Stall() if request.protocol == "messages" else Text(WHOLE))
    with Multiplexed(gateway, authority) as client:
        client.send("responses", "messages", cancel=True)
        assert client.receive(client.send("responses", "chat")).answer == WHOLE
        assert all(each.peer_closed() for each in upstream.requests if each.protocol == "messages")


def test_an_upstream_that_does_not_read_holds_up_no_other_http2_stream(gateway, upstream, authority):
    upstream.always(interrupted(Pause(0.2)))
    with Multiplexed(gateway, authority) as client:
        client.send("responses", "deaf", "x" * 20_000_000)
        for _ in range(2):
            assert client.receive(client.send("responses", "chat")).answer == WHOLE


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "terminated"])
def test_stopping_the_bridge_ends_every_open_request_in_an_error(start_bridge, routes, upstream, authority, how):
    bridge = start_bridge(routes)
    upstream.always(interrupted(Stall()))
    with Multiplexed(bridge, authority) as multiplexed, connect(bridge) as streaming, connect(bridge) as waiting:
        streams = [multiplexed.send(*pair) for pair in PAIRS]
        multiplexed.read_until(lambda: all(reply.body for reply in multiplexed.replies.values()))
        send(streaming, "messages", "chat")
        begun = streaming.getresponse()
        send(waiting, "chat", "responses-then-chat", stream=False)
        assert eventually(lambda: len(upstream.requests) == len(PAIRS) + 2, PATIENCE)

        bridge.process.send_signal(how)

        replies = [*map(multiplexed.receive, streams), Reply(200, dict(begun.getheaders()), begun.read())]
        for reply in replies:
            assert (reply.text, reply.finished) == (OPENING, False)
            assert "stopping" in reply.error
        assert receive(waiting).code == "shutting_down"
        assert bridge.process.wait(PATIENCE) == 0


def test_clients_that_give_up_at_any_moment_leave_no_socket_open(start_bridge, routes, upstream, authority):
    # With no questions to servers, and no connection kept alive, the pool has nothing to keep.
    gateway = start_bridge(routes.replace("api_key_env =", 'discovery = "none"\napi_key_env ='))
    upstream.always(Response(EVENTS, headers={"connection": "close"}))
    models = ("deaf-tls", "nobody", "untrusted", "deaf", "nobody-then-chat") * 4
    for model in models:
        with connect(gateway) as connection:
            send(connection, "messages", model)
    with connect(gateway) as connection:
        connection.request("POST", wire.PATHS["chat"], b'{"model', {"content-length": 100})
    with connect(gateway) as connection:
        send(connection, "messages", "deaf", "x" * 20_000_000)
    with Multiplexed(gateway, authority) as client:
        for model in models:
            client.send("responses", model, cancel=True)
        assert client.receive(client.send("responses", "chat")).answer == WHOLE
    assert ask(gateway, "messages", "chat").answer == WHOLE
    process = psutil.Process(gateway.process.pid)
    assert eventually(lambda: len(process.net_connections()) == 1, PATIENCE), process.net_connections()
    assert "Traceback" not in gateway.log


def test_a_tls_upstream_that_closes_with_its_last_bytes_leaves_no_socket_open(start_bridge, authority):
    with RawUpstream(tls=authority.server_context()) as closing:
        trust = {"ssl_verify_upstream_trusted_ca": authority.certificate}
        bridge = start_bridge(INTERCEPT + upstream_table("chat", closing) + route("chat"), options=trust)
        before, after = halves("chat")
        closing.answers += [[CHUNKED + chunked(before, end=b""), Pause(0.005), chunked(after), Close()]] * 80
        with Multiplexed(bridge, authority) as client:
            for _ in range(10):
                streams = [client.send("messages", "any") for _ in range(8)]
                assert [client.receive(stream).answer for stream in streams] == [WHOLE] * 8
        process = psutil.Process(bridge.process.pid)
        assert eventually(lambda: len(process.net_connections()) == 1, PATIENCE), process.net_connections()
