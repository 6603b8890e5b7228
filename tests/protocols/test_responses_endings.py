"""How a Responses stream ends, and what it says it used."""

import pytest

from tests.protocols.frames.responses import (
    CREATED,
    added,
    arguments,
    at,
    call,
    delta,
    done,
    ended,
    event,
    incomplete,
    message,
    reasoning,
    response,
    search,
)
from tests.protocols.hearing import hear
from tests.support.script import Usage
from tests.support.upstream import Reset, Response

UPSTREAM = "responses"
SIX = [CREATED, delta("Six."), done(message("Six."))]
ERROR = {"code": "server_error", "message": "The model fell over."}
translated = pytest.mark.parametrize("client", ["messages", "chat"])


@translated
@pytest.mark.parametrize(
    ("reason", "stop"),
    [("max_output_tokens", "length"), (None, "length"), ("max_messages", "length"), ("content_filter", "refusal")],
)
def test_an_incomplete_response_is_the_token_limit_unless_it_was_filtered(heard, reason, stop):
    reply = heard(*SIX, incomplete(reason=reason))
    assert (reply.text, reply.stop) == ("Six.", stop)


@translated
def test_a_cut_off_with_only_reasoning_is_not_hidden(heard):
    usage = {"input_tokens": 9, "output_tokens": 64}
    reply = heard(CREATED, ended(reasoning("Hm."), status="incomplete", usage=usage))
    assert (reply.reasoning, reply.stop, reply.usage) == ("Hm.", "length", Usage(9, 64))


@translated
@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([event("refusal.delta", delta="No."), event("refusal.done", refusal="No."), ended()], id="delta"),
        pytest.param([ended(message({"type": "refusal", "refusal": "No."}))], id="part"),
    ],
)
def test_a_refusal_keeps_its_text_and_has_the_refusal_stop_reason(heard, frames):
    reply = heard(CREATED, *frames)
    assert (reply.text, reply.stop) == ("No.", "refusal")


@pytest.mark.parametrize("before", [[], [CREATED], SIX], ids=["first", "after created", "after text"])
@pytest.mark.parametrize(
    "failure",
    [
        pytest.param(ended(status="failed", error=ERROR), id="failed"),
        pytest.param({"type": "error", **ERROR}, id="flat error"),
        pytest.param({"type": "error", "error": ERROR}, id="nested error"),
        pytest.param({"error": ERROR}, id="untyped error"),
        pytest.param(ended(status="failed", error=ERROR) | {"type": "response.completed"}, id="completed as failed"),
        pytest.param(ended(status="cancelled", error=ERROR) | {"type": "response.completed"}, id="as cancelled"),
    ],
)
def test_an_in_stream_failure_is_an_error_with_the_upstreams_message(heard, before, failure):
    reply = heard(*before, failure, delta("Too late."), ended())
    assert (reply.error, reply.stop) == (ERROR["message"], None)
    assert b"Too late" not in reply.result.body
    assert before == SIX or reply.result.status == 502


def test_a_failure_that_gives_no_reason_is_still_an_error(heard):
    assert "cancelled" in heard(*SIX, ended(status="cancelled") | {"type": "response.completed"}).error


@pytest.mark.parametrize(
    "after",
    [delta("More."), {"type": "error", **ERROR}, ended(), b'data: {"type":"resp', b"data: nonsense\n\n", Reset()],
    ids=["delta", "error", "second ending", "partial event", "malformed event", "socket error"],
)
def test_whatever_follows_the_terminal_event_is_ignored(heard, after):
    reply = heard(*SIX, ended(), after)
    assert (reply.text, reply.stop, reply.error) == ("Six.", "end", None)


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([], id="nothing"),
        pytest.param([CREATED], id="no output"),
        pytest.param(SIX, id="text only"),
        pytest.param([*SIX, b"data: [DONE]\n\n"], id="text and [DONE]"),
        pytest.param([CREATED, added(call("tide")), arguments('{"port":', at("fc_1", 0))], id="inside arguments"),
        pytest.param([CREATED, event("reasoning_summary_text.delta", at("rs_1", 0), delta="Hm")], id="inside thinking"),
        pytest.param([CREATED, done(search("tides"))], id="after a search"),
    ],
)
def test_a_stream_with_no_terminal_event_is_always_an_error(heard, frames):
    reply = heard(*frames, search=True)
    assert (reply.result.error, reply.stop, reply.called) == ("stream_truncated", None, [])


@translated
@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (None, Usage(0, 0)),
        ({}, Usage(0, 0)),
        ({"output_tokens": 4}, Usage(0, 4)),
        ({"input_tokens": None, "output_tokens": 4, "input_tokens_details": None}, Usage(0, 4)),
        ({"prompt_tokens": 9, "completion_tokens": 4}, Usage(9, 4)),
        ({"input_tokens": 9, "input_tokens_details": {"cached_tokens": 6, "cache_write_tokens": 2}}, Usage(9, 0, 6)),
    ],
    ids=["null", "empty", "partial", "null fields", "in Chat's names", "cached"],
)
def test_gaps_in_usage_are_zeros_unless_the_input_is_missing_and_is_estimated(heard, client, usage, expected):
    found = heard(*SIX, ended(usage=usage)).usage
    if expected.input or client == UPSTREAM:
        assert found == expected
    else:
        assert found.input > 50
        assert found.output == (expected.output or 1)


@pytest.mark.parametrize("client", ["messages"])
def test_uncached_input_is_never_negative(heard):
    usage = {"input_tokens": 5, "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 3}}
    assert heard(*SIX, ended(usage=usage)).whole["usage"]["input_tokens"] == 0


@pytest.mark.parametrize("client", ["responses"])
def test_missing_usage_details_are_filled_in_for_codex(heard):
    usage = {"input_tokens": 9, "output_tokens": 4, "input_tokens_details": {}, "output_tokens_details": {"audio": 0}}
    given = heard(*SIX, ended(usage=usage)).whole["usage"]
    assert (given["input_tokens_details"]["cached_tokens"], given["output_tokens_details"]["reasoning_tokens"]) == (
        0,
        0,
    )


@translated
@pytest.mark.parametrize("status", ["queued", "in_progress"])
def test_a_json_reply_that_is_still_being_made_is_no_finished_reply(client, stream, status):
    reply = hear(client, UPSTREAM, Response(response(message("Si"), status=status)), stream=stream)
    assert reply.error
    assert reply.stop is None
