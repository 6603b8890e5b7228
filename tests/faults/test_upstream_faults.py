"""Whatever an upstream does wrong, the client gets a clear error in its own protocol."""

import gzip

import pytest

from tests.faults.client import PAIRS, ask, connect, receive, send
from tests.faults.servers import CHUNKED, OPENING, WHOLE, Early, chunked, halves, interrupted
from tests.support import wire
from tests.support.script import Text
from tests.support.upstream import Close, Reset, Response

PAGE = b"<!DOCTYPE html><html><body><h1>Sign in to the guest network</h1></body></html>"
HTML = {"content-type": "text/html"}

every_pair = pytest.mark.parametrize(("client", "profile"), PAIRS)
every_client = pytest.mark.parametrize("client", wire.PROTOCOLS)
both_forms = pytest.mark.parametrize("stream", [True, False], ids=["stream", "json"])


@every_client
@both_forms
def test_a_refused_connection_names_the_upstream_and_its_address(gateway, nobody, client, stream):
    reply = ask(gateway, client, "nobody", stream=stream)
    assert (reply.status, reply.code) == (502, "upstream_unreachable")
    assert reply.error.startswith('toolbridge: upstream "nobody"')
    assert nobody.base_url in reply.error


@every_client
def test_an_upstream_with_a_bad_certificate_is_sent_nothing(gateway, untrusted, client):
    reply = ask(gateway, client, "untrusted")
    assert (reply.status, reply.code) == (502, "upstream_unreachable")
    assert "certificate" in reply.error.lower()
    assert untrusted.requests == []


def test_an_upstream_that_refuses_a_large_request_before_reading_it_is_heard(gateway, raw):
    refusal = b"HTTP/1.1 413 Too Large\r\ncontent-length: 8\r\n\r\nToo big."
    raw.answers += [Early([refusal]), [CHUNKED + chunked(wire.stream("chat", [Text(WHOLE)]))]]
    with connect(gateway) as connection:
        send(connection, "messages", "raw", "x" * 20_000_000)
        reply = receive(connection)
        assert (reply.status, reply.error) == (413, "Too big.")
        send(connection, "messages", "raw")
        assert receive(connection).answer == WHOLE


@every_pair
@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        pytest.param(Close(), "upstream_unreachable", "no reply", id="closed"),
        pytest.param(Reset(), "upstream_unreachable", "no reply", id="reset"),
        pytest.param(Response(PAGE, headers=HTML), "bad_reply", "guest network", id="html"),
        pytest.param(Response(PAGE), "bad_reply", "base_url", id="html-called-json"),
        pytest.param(Response(PAGE, 502, HTML), "upstream_error", "guest network", id="html-error"),
        pytest.param(Response(b"", 502), "upstream_error", "502", id="empty-error"),
        pytest.param(Response(b""), "stream_truncated", "toolbridge:", id="empty"),
        pytest.param(Response(b"", 204), "stream_truncated", "toolbridge:", id="no-content"),
        pytest.param(Response({"status": "ok"}), "bad_reply", "toolbridge:", id="other-json"),
        pytest.param(Response(b'{"id": "cut'), "bad_reply", "malformed", id="cut-json"),
        pytest.param(Response({"error": {"message": "No luck."}}), "upstream_error", "No luck.", id="error-in-200"),
        pytest.param(Response([b"data: {oops\n\n"]), "bad_reply", "malformed", id="malformed-event"),
        pytest.param(Response([Close()]), "stream_truncated", "toolbridge:", id="headers-only"),
    ],
)
def test_a_fault_before_any_content_is_an_http_error(gateway, upstream, client, profile, answer, code, words):
    upstream.always(answer)
    for stream in (True, False):
        reply = ask(gateway, client, profile, stream=stream)
        assert (reply.status, reply.code) == (502, code), reply.body
        assert words in reply.error


@every_pair
@pytest.mark.parametrize(
    "fault",
    [Close(), Reset(), b"data: {oops\n\n", b"data: [1, 2]\n\n", b'data: {"text": "\xff\xfe"}\n\n'],
    ids=["closed", "reset", "not-json", "not-an-object", "not-utf8"],
)
def test_a_fault_after_content_ends_the_reply_in_an_error(gateway, upstream, client, profile, fault):
    upstream.enqueue(interrupted(fault))
    reply = ask(gateway, client, profile)
    assert reply.error.startswith("toolbridge:")
    assert not reply.finished
    assert reply.text == OPENING or isinstance(fault, Reset)  # a reset can overtake the bytes before it


@every_pair
def test_a_json_client_gets_no_part_of_a_reply_that_broke(gateway, upstream, client, profile):
    upstream.enqueue(interrupted(Close()))
    reply = ask(gateway, client, profile, stream=False)
    assert (reply.status, reply.code, reply.text) == (502, "stream_truncated", "")


@every_pair
def test_json_in_place_of_a_stream_is_streamed_to_the_client(gateway, upstream, client, profile):
    upstream.enqueue(Response(wire.reply(profile, [Text(WHOLE)])))
    reply = ask(gateway, client, profile)
    assert reply.answer == WHOLE
    assert reply.headers["content-type"].startswith("text/event-stream")


@every_pair
@both_forms
def test_a_compressed_event_stream_is_refused(gateway, upstream, client, profile, stream):
    before, after = halves(profile)
    upstream.enqueue(Response([gzip.compress(b"".join(before + after))], headers={"content-encoding": "gzip"}))
    reply = ask(gateway, client, profile, stream=stream)
    assert (reply.status, reply.code) == (424 if client == "messages" else 400, "compressed_sse")
    assert upstream.requests[0].headers["accept-encoding"] == "identity"


@every_pair
@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_is_neither_followed_nor_passed_on(gateway, upstream, client, profile, status):
    elsewhere = f"{upstream.url}/moved{wire.PATHS[profile]}"
    upstream.enqueue(Response(b"", status, {"location": elsewhere}))
    reply = ask(gateway, client, profile)
    assert (reply.status, reply.code) == (424 if client == "messages" else 400, "redirect")
    assert elsewhere in reply.error
    assert "location" not in reply.headers
    assert len(upstream.requests) == 1


@every_pair
@pytest.mark.parametrize("status", [401, 429, 503])
def test_an_upstreams_error_keeps_its_status_message_and_retry_after(gateway, upstream, client, profile, status):
    upstream.enqueue(Response(wire.error(profile, "Not now."), status, {"retry-after": "7"}))
    reply = ask(gateway, client, profile)
    assert (reply.status, reply.error, reply.headers["retry-after"]) == (status, "Not now.", "7")
