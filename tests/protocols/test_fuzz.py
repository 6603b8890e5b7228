"""Whatever comes in, the client gets a well-formed reply or one of the bridge's own errors.

`attempt` fails on `internal_error`, which any stray exception becomes, and on a message in Python's words.
"""

import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.protocols.hearing import attempt, question
from tests.protocols.histories import histories, histories_with_envelopes
from tests.protocols.mutations import damaged, encoded, mutated, with_a_mutated_envelope
from tests.protocols.streams import AFTER_A_PAUSE, WRITTEN, load, protocol_of, split
from tests.support import wire
from tests.support.replies import read_result
from tests.support.script import Text
from tests.support.upstream import Response
from tests.support.wire.sse import parse

REPLY_ERRORS = {None, "bad_reply", "stream_truncated", "upstream_error"}
CODEX_TOOLS = [{"type": "custom", "name": "tide"}, {"type": "tool_search", "execution": "client"}]
PROFILES = {
    "genai": ["gemini"],
    "messages": ["anthropic"],
    "responses": ["openai", "chatgpt"],
    "chat": ["gemini-chat", "kimi", "mistral"],
}

pytestmark = [pytest.mark.parametrize(side, wire.PROTOCOLS) for side in ("provider", "client")]


def streams(provider):
    return st.sampled_from([load(name) for name in WRITTEN if protocol_of(name) == provider])


@cache
def folded(provider, stream):
    return attempt(provider, provider, [stream], stream=False).json


def outcome(client, provider, answer, data):
    """The code of the error, if any. `attempt` checks the form of what the client got."""
    options = data.draw(st.fixed_dictionaries({"stream": st.booleans(), "search": st.booleans()}))
    if client == "responses" and data.draw(st.booleans()):
        body = question(client, tools=["moon"], **options)
        body["tools"] += CODEX_TOOLS
        options = {"body": body}
    elif client == "messages" and options["search"] and provider != "chat":
        options["search"] = {"max_uses": data.draw(st.integers(1, 3))}
    return attempt(client, provider, answer, AFTER_A_PAUSE, **options).error


@given(data=st.data())
def test_a_stream_with_damaged_bytes_ends_well(client, provider, data):
    sent = data.draw(streams(provider).flatmap(damaged))
    reads = split(sent, data.draw(st.sets(st.integers(0, len(sent)), max_size=3)))
    assert outcome(client, provider, reads, data) in REPLY_ERRORS


@given(data=st.data())
def test_a_stream_with_mutated_events_ends_well(client, provider, data):
    events = data.draw(streams(provider).map(parse).flatmap(mutated))
    assert outcome(client, provider, [b"data: %b\n\n" % encoded(event) for event in events], data) in REPLY_ERRORS


@given(data=st.data())
def test_a_mutated_stream_means_the_same_in_one_read_as_in_many(client, provider, data):
    reads = [b"data: %b\n\n" % encoded(event) for event in data.draw(streams(provider).map(parse).flatmap(mutated))]
    body = question(client, tools=["moon"], search=True)
    body["tools"] += CODEX_TOOLS * (client == "responses")
    many, one = (attempt(client, provider, sent, AFTER_A_PAUSE, body=body) for sent in (reads, [b"".join(reads)]))
    assert many.error == one.error
    if client != provider and not many.error:
        assert read_result(client, many) == read_result(client, one)


@given(data=st.data())
def test_a_mutated_json_reply_ends_well(client, provider, data):
    whole = folded(provider, data.draw(streams(provider)))
    assert outcome(client, provider, Response(encoded(data.draw(mutated(whole)))), data) in REPLY_ERRORS


@settings(max_examples=settings.default.max_examples // 4)
@given(data=st.data())
def test_a_mutated_error_is_still_an_error(client, provider, data):
    body = encoded(data.draw(mutated(wire.error(provider, "Not now.", "busy"))))
    status = data.draw(st.sampled_from([400, 429, 500]))
    assert outcome(client, provider, Response(body, status), data) == "upstream_error"


def assert_answered_or_refused_with_nothing_sent(client, provider, body, data):
    profile = data.draw(st.sampled_from([provider, *PROFILES[provider]]))
    result = attempt(client, profile, Text("Six."), Text("Six."), body=encoded(body), contract=False)
    if result.error == "bad_reply":  # "Six." is neither the call nor the JSON that the request demands
        assert re.search("`tool_choice` requires|the requested format", result.report.message)
    else:
        assert (result.status, len(result.sent)) in [(200, 1), (400, 0), (424, 0)]


@given(data=st.data())
def test_a_mutated_request_is_answered_or_refused_with_nothing_sent(client, provider, data):
    body = data.draw(st.sampled_from(histories(client)).flatmap(mutated))
    assert_answered_or_refused_with_nothing_sent(client, provider, body, data)


@settings(max_examples=settings.default.max_examples // 2)
@given(data=st.data())
def test_a_request_with_a_mutated_envelope_is_answered_or_refused_with_nothing_sent(client, provider, data):
    body = data.draw(st.sampled_from(histories_with_envelopes(client)).flatmap(with_a_mutated_envelope))
    assert_answered_or_refused_with_nothing_sent(client, provider, body, data)
