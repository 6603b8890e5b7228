"""Past each limit comes a clear refusal, within `PATIENCE`, from a bridge whose memory is capped."""

import gzip
import json
import socket
import threading
import time
import zlib
from contextlib import suppress
from itertools import chain, repeat

import brotli
import psutil
import pytest

from tests.faults.client import PATIENCE, ask, connect, post, question, receive, send
from tests.faults.multiplexed import Multiplexed
from tests.faults.servers import CHUNKED, OPENING, WHOLE, chunked, halves
from tests.support import wire
from tests.support.bridge import Bridge, eventually
from tests.support.script import Text
from tests.support.upstream import Response
from tests.support.wire.sse import event
from toolbridge.model.limits import MAX_EVENT, MAX_OUTPUT, MAX_PARTS, MAX_REQUEST, MB
from toolbridge.wire.compression import zstd

MEMORY = 1024 * MB
BLOCK = b"x" * MB


@pytest.fixture(scope="module")
def shared_capped(tmp_path_factory, authority, routes):
    """It is killed past `MEMORY`. An rlimit would also count address space that orjson reserves and never touches."""

    def watch():
        with suppress(psutil.NoSuchProcess):
            while running.process.poll() is None and process.memory_info().rss < MEMORY:
                time.sleep(0.02)
        running.process.kill()

    with Bridge(tmp_path_factory.mktemp("bridge"), authority, routes) as running:
        process = psutil.Process(running.process.pid)
        threading.Thread(target=watch, daemon=True).start()
        yield running


@pytest.fixture
def capped(shared_capped, upstream):
    """It must come through each test unharmed."""
    earlier = len(shared_capped.log)
    yield shared_capped
    upstream.forget()
    upstream.enqueue(Text(WHOLE))
    assert ask(shared_capped, "messages", "chat").answer == WHOLE
    assert "Traceback" not in shared_capped.log[earlier:]


def delta(**fields):
    return event({"id": "chatcmpl-1", "choices": [{"index": 0, "delta": fields}]}, named=False)


def without_end(piece, start=b""):
    """Writes for `raw`: a reply's first words, then `piece` for as long as anyone reads."""
    return chain([CHUNKED + chunked([*halves("chat")[0], start or b"\n"], b"")], repeat(chunked([piece], b"")))


def test_a_request_of_64_mb_gets_through(capped, upstream):
    upstream.enqueue(Response(wire.stream("responses", [Text(WHOLE)])))
    assert ask(capped, "messages", "responses", "x" * 64 * MB).answer == WHOLE
    assert len(upstream.requests[0].body) > 64 * MB


@pytest.mark.parametrize("client", wire.PROTOCOLS)
def test_a_request_that_declares_too_much_is_refused_before_it_has_come(capped, client):
    with connect(capped) as connection:
        connection.request("POST", wire.PATHS[client], b'{"model": "chat"', {"content-length": MAX_REQUEST + 1})
        reply = receive(connection)
    assert reply.code == "request_too_large"
    assert "128 MB" in reply.error


def test_a_request_of_undeclared_size_is_refused_at_the_limit_and_the_connection_lives_on(capped):
    with connect(capped) as connection:
        connection.request("POST", wire.PATHS["chat"], repeat(BLOCK, 2 * MAX_REQUEST // MB))
        assert receive(connection).code == "request_too_large"
        send(connection, "chat", "nobody")
        assert receive(connection).code == "upstream_unreachable"


def bomb(encoding):
    """A small body that would unpack to more than the bridge has memory for."""
    block, copies = bytes(16 * MB), MEMORY // (16 * MB) + 1
    match encoding:
        case "gzip":
            return gzip.compress(block) * copies
        case "zstd":
            return zstd.compress(block) * copies
        case "deflate":
            packer = zlib.compressobj()
            first, later = (packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
            return first + later * copies
    packer = brotli.Compressor(quality=1)
    return b"".join(map(packer.process, repeat(block, copies))) + packer.finish()


@pytest.mark.parametrize("encoding", ["gzip", "zstd", "deflate", "br"])
def test_the_limits_hold_after_decompression(capped, upstream, encoding):
    packed, headers = bomb(encoding), {"content-encoding": encoding}
    assert post(capped, wire.PATHS["responses"], packed, headers).code == "request_too_large"
    upstream.enqueue(Response(packed, headers=headers), Response(packed, 500, headers))
    assert ask(capped, "messages", "chat").code == "reply_too_large"
    assert ask(capped, "messages", "chat").status == 500


@pytest.mark.parametrize("client", wire.PROTOCOLS)
@pytest.mark.parametrize("depth", [250, 1_000_000])
def test_a_request_that_nests_too_deeply_is_refused(capped, upstream, client, depth):
    body = json.dumps(question(client, "chat", deep="HERE")).replace('"HERE"', "[" * depth + "]" * depth)
    reply = post(capped, wire.PATHS[client], body)
    assert (reply.status, reply.code, upstream.requests) == (400, "malformed_request", [])
    assert "recursion limit" in reply.error or "nest" in reply.error


@pytest.mark.parametrize("profile", ["messages", "responses", "chatgpt", "chat", "gemini-chat"])
def test_a_schema_nested_just_inside_the_limit_gets_through(capped, upstream, profile):
    schema = {"type": "string"}
    for _ in range(190):
        schema = {"type": "array", "items": schema}
    upstream.enqueue(Text(WHOLE))
    tool = {"name": "deep", "input_schema": {"type": "object", "properties": {"value": schema}}}
    assert ask(capped, "messages", profile, tools=[tool]).answer == WHOLE


def test_an_event_that_nests_too_deeply_ends_the_reply(capped, raw):
    raw.answers.append(without_end(b"\n", b'data: {"deep": ' + b"[" * 1_000_000 + b"\n\n"))
    assert "malformed" in ask(capped, "messages", "raw").error


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        pytest.param(b"data: ", BLOCK, id="one-line"),
        pytest.param(b": ", BLOCK, id="one-comment"),
        pytest.param(b"", b"data: " + BLOCK + b"\n", id="one-event"),
        pytest.param(b"", delta(content="x" * MB), id="text"),
        pytest.param(b"", delta(reasoning_content="x" * MB), id="reasoning"),
        pytest.param(b"", delta(reasoning_details=[{"type": "reasoning.encrypted", "data": "x" * MB}]), id="details"),
        pytest.param(b"", delta(tool_calls=[{"index": 0, "function": {"arguments": "x" * MB}}]), id="nameless-call"),
        pytest.param(b"", (delta(content="a") + delta(reasoning_content="b")) * (MAX_PARTS // 10), id="parts"),
    ],
)
@pytest.mark.parametrize(("client", "stream"), [("messages", False), ("chat", True)])
def test_a_reply_that_never_ends_is_cut_off(capped, raw, client, stream, start, piece):
    raw.answers.append(without_end(piece, start))
    reply = ask(capped, client, "raw", stream=stream)
    assert reply.error.startswith("toolbridge:")
    assert f"{MAX_EVENT // MB} MB" in reply.error or "parts" in reply.error
    assert eventually(lambda: raw.closed >= set(raw.peers), PATIENCE)


@pytest.mark.parametrize(
    ("start", "status"),
    [
        pytest.param(b'HTTP/1.1 200 OK\r\n\r\n{"text": "', 502, id="json"),
        pytest.param(b"HTTP/1.1 503 Busy\r\n\r\n", 503, id="error"),
        pytest.param(b"HTTP/1.1 200 OK\r\nx-long: ", 502, id="header"),
    ],
)
def test_a_json_reply_or_a_header_that_never_ends_is_cut_off(capped, raw, start, status):
    raw.answers.append(chain([start], repeat(BLOCK)))
    reply = ask(capped, "messages", "raw")
    assert reply.status == status
    assert "MemoryError" not in reply.error


def test_an_event_just_inside_the_limit_gets_through(capped, raw):
    text = "x" * (min(MAX_EVENT, MAX_OUTPUT) - MB)
    before, after = halves("chat", OPENING)
    raw.answers.append([CHUNKED + chunked([*before, delta(content=text), *after])])
    assert ask(capped, "messages", "raw").answer == OPENING + text


class Flood:
    """Events that a client of the upstream's own protocol is passed as they are, and that count as no output."""

    def __init__(self):
        self.sent = 0
        self.stop = threading.Event()

    def __iter__(self):
        before, after = halves("chat")
        padding = event({"id": "chatcmpl-1", "choices": [{"index": 0, "delta": {}}], "pad": "x" * 65536}, named=False)
        yield CHUNKED + chunked(before, b"")
        while not self.stop.is_set() and self.sent < 8 * MAX_OUTPUT:
            yield chunked([padding], b"")
            self.sent += len(padding)
        yield chunked(after)

    def has_paused(self):
        before = self.sent
        return before and not eventually(lambda: self.sent > before, 0.5)


def test_an_http1_client_that_stops_reading_holds_the_upstream_back_and_loses_nothing(capped, raw):
    raw.answers.append(flood := Flood())
    with connect(capped) as connection:
        send(connection, "chat", "raw")
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 256 * 1024)
        assert eventually(flood.has_paused, PATIENCE)
        assert flood.sent < 4 * MAX_OUTPUT
        flood.stop.set()
        assert receive(connection).answer == WHOLE


def test_an_http2_stream_that_is_not_read_is_given_up_alone(capped, raw, upstream, authority):
    raw.answers.append(flood := Flood())
    upstream.enqueue(Text(WHOLE))
    with Multiplexed(capped, authority) as client:
        client.unread.add(stuck := client.send("chat", "raw"))
        assert b"[DONE]" not in client.receive(stuck).body
        assert flood.sent < 4 * MAX_OUTPUT
        assert client.receive(client.send("chat", "chat")).answer == WHOLE
