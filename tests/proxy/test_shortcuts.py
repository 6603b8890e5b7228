"""Where the bridge takes a shorter way than mitmproxy, both sides get the same bytes, and addons the same hooks."""

import re
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy import connection, http, options
from mitmproxy.proxy import commands, context, events
from mitmproxy.proxy.layers import http as layers

from tests.faults.client import PAIRS, PATIENCE, ask
from tests.faults.multiplexed import INTERCEPT, Multiplexed
from tests.faults.servers import CHUNKED
from tests.support import wire
from tests.support.bridge import Bridge, eventually, route, upstream_table
from tests.support.script import Call, Reasoning, Text
from tests.support.upstream import Pause, Response, Upstream
from toolbridge.proxy.http1 import FromClient, FromServer
from toolbridge.proxy.http_objects import QuickHeaders
from toolbridge.proxy.upstream import UpstreamConnection

# Each part is one delta, so the bytes do not depend on which events share a read.
SCRIPT = [Reasoning("Hmm."), Text("Héllo."), Call("read", {})]
LONG = "A line of a long file.\n" * 30_000


@pytest.fixture(scope="module")
def servers(authority):
    with Upstream() as plain, Upstream(tls=authority.server_context()) as secure:
        yield {"plain": plain, "tls": secure}


@pytest.fixture(scope="module")
def bridges(tmp_path_factory, authority, servers):
    """The bridge as it is, and with mitmproxy's own code."""
    settings = INTERCEPT
    for kind, server in servers.items():
        for protocol in wire.PROTOCOLS:
            name = f"{kind}-{protocol}"
            settings += upstream_table(name, server, protocol) + route(name, name)
    witness, stock = (["-s", Path(__file__).with_name(name)] for name in ("witness.py", "stock.py"))
    trust = {"ssl_verify_upstream_trusted_ca": authority.certificate}
    with ExitStack() as stack:
        yield [
            stack.enter_context(
                Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, options=trust, arguments=scripts)
            )
            for scripts in (witness, witness + stock)
        ]


def witnessed(bridge):
    """All since the last time, once both connections have closed."""
    file = bridge.folder / "witnessed"
    assert eventually(lambda: "server_disconnected" in file.read_text(), PATIENCE)
    notes = file.read_text().split()
    file.unlink()
    return notes


@pytest.mark.parametrize(("client", "protocol"), PAIRS)
@pytest.mark.parametrize("kind", ["plain", "tls"])
@pytest.mark.parametrize("entry", ["base-url", "json", "http2"])
def test_the_stock_path_gives_the_same_bytes_and_hooks(bridges, servers, authority, entry, kind, client, protocol):
    server, model, seen = servers[kind], f"{kind}-{protocol}", []
    paced = [step for event in wire.stream(protocol, SCRIPT) for step in (event, Pause(0.001))]
    server.always(Response(paced, headers={"x-request-id": "one"}))
    for bridge in bridges:
        if entry == "http2":
            with Multiplexed(bridge, authority) as multiplexed:
                reply = multiplexed.receive(multiplexed.send(client, model, LONG))
        else:
            reply = ask(bridge, client, model, LONG, stream=entry != "json")
        assert reply.answer == "Héllo."
        sent, body = server.requests.pop(), re.sub(rb'("created(_at)?":)\d+', rb"\1", reply.body)
        hooks = [note for note in witnessed(bridge) if note != "buffered"]
        seen.append([sent.path, sent.headers.items(), sent.body, reply.headers | {"date": ""}, body, hooks])
    assert seen[0] == seen[1]


def test_only_the_stock_path_buffers_a_stream(bridges, servers):
    servers["plain"].always(Response([Pause(0.1), *wire.stream("chat", SCRIPT)]))
    assert [ask(bridge, "messages", "plain-chat").answer for bridge in bridges] == ["Héllo."] * 2
    assert ["buffered" in witnessed(bridge) for bridge in bridges] == [False, True]


def awaiting_a_head(reader):
    client = connection.Client(peername=("127.0.0.1", 1), sockname=("127.0.0.1", 2))
    layer = reader(context.Context(client, options.Options()))
    layer.state = layer.read_headers
    if isinstance(layer, layers.Http1Client):
        list(layer.send(layers.RequestHeaders(1, http.Request.make("POST", "http://upstream.test/"), False)))
        list(layer.send(layers.RequestEndOfMessage(1)))
    return layer


def read_with(reader, reads):
    """The body that a client layer makes of these reads, and whether it saw the body end."""
    layer = awaiting_a_head(reader)
    passing_on = SimpleNamespace(take=lambda stream, data: [layers.ReceiveHttp(layers.ResponseData(stream, data))])
    layer.call = SimpleNamespace(caller=passing_on, stream_id=1)
    given = [events.DataReceived(layer.conn, data) for data in reads] + [events.ConnectionClosed(layer.conn)]
    seen = [getattr(command, "event", None) for event in given for command in layer.handle_event(event)]
    body = b"".join(event.data for event in seen if isinstance(event, layers.ResponseData))
    return body, any(isinstance(event, layers.ResponseEndOfMessage) for event in seen)


@given(
    pieces=st.lists(st.binary(min_size=1) | st.sampled_from([b"\r\n", b"0\r\n\r\n", b"x" * 300]), max_size=8),
    size=st.sampled_from([b"%x", b"%X", b"%06x", b"%x;a=b", b'%x;a="b c"', b"%x "]),
    missing=st.just(0) | st.integers(0, 40),
    data=st.data(),
)
def test_the_bridges_chunk_reader_agrees_with_mitmproxys_own(pieces, size, missing, data):
    body = b"".join(size % len(piece) + b"\r\n" + piece + b"\r\n" for piece in pieces) + b"0\r\n\r\n"
    whole = CHUNKED + body[: max(0, len(body) - missing)]
    cuts = sorted(data.draw(st.sets(st.integers(len(CHUNKED) - 4, len(whole) - 1))))
    reads = [whole[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    ours = read_with(lambda context: UpstreamConnection(context, context.server, None), reads)
    assert ours == read_with(layers.Http1Client, reads)
    assert missing or ours == (b"".join(pieces), True)


def outcome(reader, reads):
    """The commands that an HTTP/1 layer makes of these reads."""
    layer = awaiting_a_head(reader)
    return [described(each) for data in reads for each in layer.handle_event(events.DataReceived(layer.conn, data))]


def described(command):
    if not isinstance(command, layers.ReceiveHttp):
        return type(command), command.data if isinstance(command, commands.SendData) else None
    fields = vars(command.event)
    states = {key: fields[key].get_state() | {"timestamp_start": 0} for key in {"request", "response"} & set(fields)}
    return type(command.event), fields | states


REQUEST_LINES = [b"POST /v1/messages?a HTTP/1.1", b"GET http://a.test:81/ HTTP/1.0", b"CONNECT a.test:443 HTTP/1.1"]
STATUS_LINES = [b"HTTP/1.1 200 OK", b"HTTP/1.0 429", b"HTTP/1.1 204 No Content", b"HTTP/1.1 abc"]
HEADERS = [b"Host: a.test", b"content-length: 3", b"Content-Length: x", b"transfer-encoding: chunked", b" on", b": a"]


@pytest.mark.parametrize(
    ("ours", "stock", "first"),
    [(FromClient, layers.Http1Server, REQUEST_LINES), (FromServer, layers.Http1Client, STATUS_LINES)],
)
@given(data=st.data())
def test_the_bridges_head_reader_agrees_with_mitmproxys_own(ours, stock, first, data):
    lines = [
        data.draw(st.sampled_from([*first, b"", b"?"])),
        *data.draw(st.lists(st.sampled_from(HEADERS), max_size=3)),
    ]
    end, body = data.draw(st.sampled_from([b"\r\n", b"\n"])), data.draw(st.sampled_from([b"", b"abc", b"1\r\na\r\n"]))
    whole = end.join([*lines, b"", body])
    cut = data.draw(st.just(0) | st.integers(0, len(whole)))
    reads = list(filter(None, [whole[:cut], whole[cut:]]))
    assert outcome(ours, reads) == outcome(stock, reads)


NAMES = st.sampled_from([b"Host", b"host", b"X-A", b"\xff"])


@given(fields=st.lists(st.tuples(NAMES, st.binary(max_size=3))), name=NAMES, as_text=st.booleans())
def test_the_bridges_headers_answer_as_mitmproxys_own(fields, name, as_text):
    name = name.decode(errors="surrogateescape") if as_text else name
    ours, stock = (
        (headers.get_all(name), headers.get(name, 0), name in headers, dict(headers), headers.copy())
        for headers in (QuickHeaders(fields), http.Headers(fields))
    )
    assert ours == stock
