"""Every way that HTTP/1 can carry a body, from the upstream and to the client."""

import asyncio
import json
import re
import socket
from http.client import HTTPResponse

import pytest

from tests.faults.client import PATIENCE, Reply, ask, connect, post, question, receive, send
from tests.faults.multiplexed import Multiplexed
from tests.faults.servers import CHUNKED, OPENING, WHOLE, chunked, halves
from tests.faults.test_pool import with_pool
from tests.support import wire
from tests.support.script import Text
from tests.support.upstream import Close, Pause

EVENTS = wire.stream("chat", [Text(WHOLE)])
STREAM = b"".join(EVENTS)
JSON = json.dumps(wire.reply("chat", [Text(WHOLE)])).encode()
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    "writes",
    [
        pytest.param([bytes([byte]) for byte in CHUNKED + chunked(EVENTS)], id="byte-by-byte"),
        pytest.param([CHUNKED + chunked(bytes([byte]) for byte in STREAM)], id="one-byte-chunks"),
        pytest.param([CHUNKED + chunked([JSON], b"0\r\nx-checksum: 1\r\n\r\n")], id="trailers"),
        pytest.param([CHUNKED + b"%X;name=value\r\n%b\r\n0\r\n\r\n" % (len(JSON), JSON)], id="chunk-extension"),
        pytest.param([CHUNKED + b"%x  \r\n%b\r\n0\r\n\r\n" % (len(JSON), JSON)], id="padded-chunk-size"),
        pytest.param([OK + b"content-length: %d\r\n\r\n" % len(STREAM), *EVENTS], id="content-length"),
        pytest.param([OK + b"\r\n", *EVENTS, Close()], id="stream-until-close"),
        pytest.param([b"HTTP/1.0 200 OK\r\n\r\n", JSON, Close()], id="json-until-close"),
        pytest.param([b"HTTP/1.1 100 Continue\r\n\r\n", CHUNKED + chunked(EVENTS)], id="after-100"),
        pytest.param([b"HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n" + CHUNKED + chunked(EVENTS)], id="after-103"),
    ],
)
def test_a_reply_arrives_whole_however_it_is_framed(gateway, raw, writes):
    raw.answers += [writes, writes]
    with connect(gateway) as kept_alive:
        for client in ("messages", "chat"):
            send(kept_alive, client, "raw")
            assert receive(kept_alive).answer == WHOLE


@pytest.mark.parametrize(
    "writes",
    [
        pytest.param([CHUNKED + chunked(halves("chat")[0], b"oops\r\n")], id="bad-chunk-size"),
        pytest.param([CHUNKED + chunked(halves("chat")[0], b"ff\r\ndata"), Close()], id="cut-chunk"),
        pytest.param([CHUNKED + chunked(halves("chat")[0])], id="early-last-chunk"),
        pytest.param([OK + b"content-length: 99999\r\n\r\n", *halves("chat")[0], Close()], id="short-of-its-length"),
        pytest.param([OK + b"\r\n", *halves("chat")[0], Close()], id="closed-early"),
    ],
)
def test_a_body_whose_framing_breaks_ends_in_an_error_event(gateway, raw, writes):
    raw.answers.append(writes)
    reply = ask(gateway, "messages", "raw")
    assert (reply.text, reply.finished) == (OPENING, False)
    assert reply.error.startswith("toolbridge:")


@pytest.mark.parametrize(
    "writes",
    [
        pytest.param([b"SSH-2.0-Server\r\n", Close()], id="another-protocol"),
        pytest.param([b"Welcome\r\n\r\n"], id="no-status-line"),
        pytest.param([OK + b"content-le", Close()], id="cut-headers"),
        pytest.param([OK + b"content-length: many\r\n\r\n"], id="bad-length"),
        pytest.param([OK + b": nameless\r\n\r\n"], id="nameless-header"),
        pytest.param([b"HTTP/1.1 101 Switching Protocols\r\nupgrade: h2c\r\n\r\n\0\0\0"], id="switching-protocols"),
        pytest.param([b"HTTP/1.1 1000 Odd\r\ncontent-length: 0\r\n\r\n"], id="impossible-status"),
    ],
)
def test_a_reply_that_is_not_http_is_a_bad_gateway(gateway, raw, writes):
    raw.answers.append(writes)
    reply = ask(gateway, "chat", "raw")
    assert reply.status == 502
    assert reply.error


def read_reply(client):
    response = HTTPResponse(client)
    response.begin()
    return Reply(response.status, dict(response.getheaders()), response.read())


@pytest.mark.parametrize("stream", [True, False], ids=["stream", "json"])
@pytest.mark.parametrize("extra", [b"", b"connection: keep-alive\r\n"], ids=["plain", "keep-alive"])
def test_an_http_1_0_client_gets_a_reply_without_chunks(gateway, upstream, stream, extra):
    upstream.enqueue(Text(WHOLE))
    body = json.dumps(question("messages", "chat", stream=stream)).encode()
    with socket.create_connection(("127.0.0.1", gateway.port), PATIENCE) as client:
        head = b"POST /v1/messages HTTP/1.0\r\nhost: localhost\r\n%bcontent-length: %d\r\n\r\n" % (extra, len(body))
        client.sendall(head + body)
        reply = read_reply(client)
    assert reply.answer == WHOLE
    assert "transfer-encoding" not in reply.headers


def test_a_client_that_expects_100_continue_is_told_to_go_on(gateway, upstream):
    upstream.enqueue(Text(WHOLE))
    body = json.dumps(question("chat", "chat")).encode()
    with socket.create_connection(("127.0.0.1", gateway.port), PATIENCE) as client:
        head = b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\n"
        client.sendall(head + b"content-length: %d\r\n\r\n" % len(body))
        assert client.recv(4096).startswith(b"HTTP/1.1 100 ")
        client.sendall(body)
        assert read_reply(client).answer == WHOLE
    assert "expect" not in upstream.requests[0].headers


def test_a_request_may_come_in_chunks(gateway, upstream):
    upstream.enqueue(Text(WHOLE))
    body = json.dumps(question("chat", "chat")).encode()
    assert post(gateway, wire.PATHS["chat"], iter([body[:9], body[9:]])).answer == WHOLE
    assert "transfer-encoding" not in upstream.requests[0].headers


def test_requests_that_are_sent_without_waiting_are_answered_in_order(gateway, upstream):
    upstream.always(lambda request: Text(request.json["messages"][0]["content"]))
    bodies = [json.dumps(question("chat", "chat", f"Number {n}.")).encode() for n in range(3)]
    head = b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n"
    with socket.create_connection(("127.0.0.1", gateway.port), PATIENCE) as client:
        client.sendall(b"".join(head % len(body) + body for body in bodies))
        with client.makefile("rb", buffering=0) as unbuffered:
            received = b""
            while received.count(b"[DONE]") < 3:
                received += unbuffered.read(65536) or pytest.fail("the bridge closed the connection")
    assert re.findall(rb"Number (\d)", received) == [b"0", b"1", b"2"]


@pytest.mark.parametrize(
    "header",
    [b"x-folded: a\r\n b", b"x-null: a\0b", b"x-return: a\rb", b"x spaced: a", b"x-latin: \xe9", b"x-empty:"],
)
def test_an_odd_header_from_the_upstream_does_not_spoil_the_reply(gateway, raw, authority, header):
    raw.answers += [[CHUNKED.replace(b"OK", b"OK\r\n" + header) + chunked(EVENTS)]] * 2
    with Multiplexed(gateway, authority) as client:
        replies = [client.receive(client.send("chat", "raw")), ask(gateway, "chat", "raw")]
    for reply in replies:
        assert reply.answer == WHOLE
        assert all(re.fullmatch(r":?[\w-]+=[^\0\r\n]*", "=".join(field)) for field in reply.headers.items())


@pytest.mark.parametrize("shortcut", [False, True], ids=["read", "follow"])
def test_a_burst_of_chunks_that_overfills_the_buffer_arrives_whole_and_in_order(raw, shortcut):
    """aiohttp stops reading past 16,384 waiting chunks, and goes on from within the read that takes them."""
    pieces = [b"%d," % number for number in range(100_000)]
    raw.answers.append([CHUNKED, Pause(0.01), chunked(pieces)])
    received = []

    def take(data):
        received.append(data)
        return len(received) % 2  # a client that is often behind

    async def use(pool):
        reply = await pool.open("POST", raw.base_url, {}, b"{}")
        while data := await reply.read():
            received.append(data)
            await asyncio.sleep(0.01)
            if shortcut:
                await reply.follow(take)

    with_pool(lambda pool: asyncio.wait_for(use(pool), PATIENCE))

    assert b"".join(received) == b"".join(pieces)


@pytest.mark.parametrize("head", [b"HTTP/1.1 204 No Content\r\n\r\n", OK + b"content-length: 0\r\n\r\n"])
def test_a_reply_with_no_body_is_the_upstreams_fault(gateway, raw, head):
    raw.answers.append([head])
    assert ask(gateway, "messages", "raw").status == 502
