"""A reply is read for what it is, whatever its headers claim and however its lines end."""

import gzip
import json

import brotli
import pytest

from tests.protocols.hearing import answer, hear
from tests.support import wire
from tests.support.script import Call, Text
from tests.support.upstream import Response

TEXT = "Tromsø 月 🌊\u2028\x85end"
SCRIPT = [Text(TEXT), Call("tide", {"port": TEXT})]
INTACT = (TEXT, [("tide", {"port": TEXT})], "calls")


@pytest.fixture
def sent(provider):
    return b"".join(wire.stream(provider, SCRIPT))


@pytest.fixture
def heard(client, provider, stream):
    return lambda response: hear(client, provider, response, stream=stream)


def gist(reply):
    return reply.text, reply.called, reply.stop


def without_names(data):
    return b"".join(line for line in data.splitlines(keepends=True) if not line.startswith(b"event:"))


SPELLINGS = {
    "no event lines": without_names,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "no space after the colon": lambda data: data.replace(b"data: ", b"data:").replace(b"event: ", b"event:"),
    "no final blank line": lambda data: data[:-1],
    "no final line end": lambda data: data[:-2],
    "no terminator and no line end": lambda data: data.removesuffix(b"data: [DONE]\n\n").rstrip(),
    "data over several lines": lambda data: data.replace(b"data: {", b"data: {\ndata: "),
    "comments, ids and empty events": lambda data: data.replace(b"\n\n", b"\nid: 7\n\n: hi\n\ndata:\n\n\n"),
    "pings that are not JSON": lambda data: data.replace(b"\n\n", b"\n\nevent: ping\ndata: ping\n\n"),
    "a partial event after the end": lambda data: data + b'data: {"ty',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_an_event_stream_is_read(client, provider, sent, spelling):
    assert gist(hear(client, provider, [SPELLINGS[spelling](sent)])) == INTACT


@pytest.mark.parametrize("opening", [b"", b"\xef\xbb\xbf", b" \r\n\n", b": hi\n\n", b"id: 1\n", b"retry: 5\n\n"])
@pytest.mark.parametrize("claimed", ["application/json", ""])
def test_a_stream_with_the_wrong_content_type_is_recognised(provider, sent, opening, claimed):
    data = opening + sent
    reads = [data[at : at + 1] for at in range(12)] + [data[12:]]
    assert gist(hear("chat", provider, answer(reads, headers={"content-type": claimed}))) == INTACT


def test_split_utf8_is_never_replaced(heard, sent):
    assert gist(heard([sent[at : at + 1] for at in range(len(sent))])) == INTACT


@pytest.mark.parametrize("claimed", ["application/json", "text/event-stream"])
def test_a_json_reply_is_understood_whatever_was_asked_for(heard, provider, stream, claimed):
    body = b"\n\n" + json.dumps(wire.reply(provider, SCRIPT)).encode()
    reply = heard(Response(body, headers={"content-type": claimed}))
    assert gist(reply) == INTACT
    assert ("event-stream" in reply.result.headers["content-type"]) == stream


def test_an_error_body_under_200_is_that_error(heard, provider):
    reply = heard(Response(wire.error(provider, "Slow down.", kind="rate_limit_error")))
    assert (reply.result.status, reply.error) == (429, "Slow down.")


@pytest.mark.parametrize("body", [b"<!doctype html><title>Sign in</title>", b"[]", b"null", b"{}", b"\xff\xfe"])
def test_a_body_that_is_no_reply_is_an_error(heard, body):
    result = heard(Response(body, headers={"content-type": "text/event-stream"})).result
    assert (result.status, result.error) == (502, "bad_reply")


@pytest.mark.parametrize("bad", [b"data: {broken\n\n", b"data: [1]\n\n", b'data: {"a":"\xff"}\n\n'])
def test_a_malformed_event_is_never_skipped(heard, provider, bad):
    events = wire.stream(provider, SCRIPT)
    reply = heard([*events[:5], bad, *events[5:]])
    assert (reply.result.error, reply.stop) == ("bad_reply", None)


# Compression

COMPRESSORS = {"gzip": gzip.compress, "br": brotli.compress}


@pytest.mark.parametrize("encoding", COMPRESSORS)
@pytest.mark.parametrize("claimed", ["text/event-stream", "application/json"])
def test_a_compressed_event_stream_is_always_refused(heard, client, sent, encoding, claimed):
    headers = {"content-encoding": encoding, "content-type": claimed}
    result = heard(Response([COMPRESSORS[encoding](sent)], headers=headers)).result
    assert (result.status, result.error) == (424 if client == "messages" else 400, "compressed_sse")
    assert result.sent[0].headers["accept-encoding"] == "identity"


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_a_compressed_json_reply_is_decoded_and_loses_its_stale_headers(heard, provider, encoding):
    body = COMPRESSORS[encoding](json.dumps(wire.reply(provider, SCRIPT)).encode())
    reply = heard(Response(body, headers={"content-encoding": encoding, "content-length": str(len(body))}))
    assert gist(reply) == INTACT
    assert not {"content-encoding", "content-length"} & reply.result.headers.keys()


def test_a_compressed_error_is_decoded(heard, provider):
    body = gzip.compress(json.dumps(wire.error(provider, "Slow down.")).encode())
    reply = heard(Response(body, 429, {"content-encoding": "gzip"}))
    assert (reply.result.status, reply.error) == (429, "Slow down.")
    assert "content-encoding" not in reply.result.headers


@pytest.mark.parametrize("encoding", ["gzip", "br", "zstd", "deflate", "lzma"])
def test_a_reply_that_is_not_in_its_stated_encoding_is_an_error(provider, encoding):
    response = Response(wire.reply(provider, SCRIPT), headers={"content-encoding": encoding})
    assert hear("chat", provider, response).result.error == "bad_reply"
