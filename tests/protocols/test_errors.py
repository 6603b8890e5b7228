"""An upstream's errors reach each client in its own format, with a status that it acts on rightly."""

import pytest

from tests.protocols.frames import chat, messages, responses
from tests.protocols.hearing import hear
from tests.support import wire
from tests.support.script import Text
from tests.support.upstream import Response

MISREAD_BY_CLAUDE_CODE = (400, 402, 403, 404, 422)


def failing(provider, error):
    """The events before any content, those that bring some, and the failure."""
    return {
        "messages": ([messages.start()], messages.text(0, "Si"), [error]),
        "responses": ([responses.CREATED], [responses.delta("Si")], [responses.ended(status="failed", **error)]),
        "chat": ([chat.chunk(role="assistant", content="")], [chat.chunk(content="Si")], [error]),
        "genai": ([], wire.stream("genai", [Text("Si")])[:2], [error]),
    }[provider]


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 409, 413, 422, 429, 500, 503, 529])
def test_an_upstream_error_keeps_its_status_and_message_unless_claude_code_would_misread_it(client, provider, status):
    reply = hear(client, provider, Response(wire.error(provider, "Not today."), status))
    if client == "messages" != provider and status in MISREAD_BY_CLAUDE_CODE:
        assert reply.result.status == 424
        assert f"{status}: Not today." in reply.error
    else:
        assert (reply.result.status, reply.error) == (status, "Not today.")


@pytest.mark.parametrize("provider", ["responses", "chat"])
def test_a_foreign_401_tells_a_messages_client_not_to_retry(provider):
    result = hear("messages", provider, Response(wire.error(provider, "Bad key."), 401)).result
    assert (result.headers["x-should-retry"], result.json["error"]["type"]) == ("false", "authentication_error")


@pytest.mark.parametrize("status", [429, 503])
def test_retry_hints_are_kept(client, provider, stream, status):
    hints = {"retry-after": "17", "retry-after-ms": "17000"}
    result = hear(client, provider, Response(wire.error(provider, "Later."), status, hints), stream=stream).result
    assert (result.status, result.headers) == (status, result.headers | hints)
    assert "x-should-retry" not in result.headers


def test_a_quota_that_names_its_reset_becomes_a_retry_hint(client):
    body = {"error": {"type": "usage_limit_reached", "message": "Spent.", "resets_in_seconds": 90}}
    assert hear(client, "responses", Response(body, 429)).result.headers["retry-after"] == "90"


@pytest.mark.parametrize(
    "body",
    [
        pytest.param({"object": "error", "message": "Not today."}, id="flat"),
        pytest.param({"error": "Not today."}, id="string"),
        pytest.param({"detail": "Not today."}, id="detail"),
        pytest.param(b'[{"error": {"code": 500, "message": "Not today."}}]', id="in a list"),
        pytest.param(b"<h1>Not today.</h1>", id="html"),
        pytest.param([b'data: {"error": {"message": "Not today."}}\n\n'], id="event"),
    ],
)
def test_the_message_is_found_in_every_shape_of_error(client, provider, body):
    reply = hear(client, provider, Response(body, 500))
    assert reply.result.status == 500
    assert "Not today." in reply.error


def test_an_error_with_no_body_still_has_its_status(client, provider):
    assert hear(client, provider, Response(b"", 503)).result.status == 503


@pytest.mark.parametrize("how", ["http", "in the stream"])
def test_an_overflow_is_an_http_error_worded_so_that_the_client_compacts(client, provider, stream, how):
    preamble, _, failure = failing(provider, wire.overflow(provider))
    answer = Response(wire.overflow(provider), 400) if how == "http" else preamble + failure
    reply = hear(client, provider, answer, stream=stream)
    assert reply.result.status == (424 if client == "messages" != provider else 400)
    if client == "messages":
        assert "prompt is too long" in reply.error
    elif client != "genai":  # no error makes its clients compact
        assert reply.result.json["error"]["code"] == "context_length_exceeded"


def test_a_rate_limit_that_speaks_of_length_is_no_overflow(client):
    body = wire.error("chat", "Tokens per minute are spent. Reduce the length of the messages.")
    assert hear(client, "chat", Response(body, 429)).result.status == 429


def test_an_in_stream_failure_before_any_content_is_an_http_error(client, provider):
    preamble, _, failure = failing(provider, wire.error(provider, "Spent.", "insufficient_quota", "rate_limit_error"))
    reply = hear(client, provider, preamble + failure)
    assert (reply.result.status, reply.error) == (429, "Spent.")


def test_an_in_stream_failure_after_content_is_the_clients_error_event(client, provider):
    preamble, content, failure = failing(provider, wire.error(provider, "It fell over.", kind="api_error"))
    reply = hear(client, provider, preamble + content + failure)
    assert (reply.result.status, reply.error, reply.stop) == (200, "It fell over.", None)


@pytest.mark.parametrize("code", ["insufficient_quota", "rate_limit_exceeded", "context_length_exceeded"])
@pytest.mark.parametrize("provider", ["responses", "chat"])
def test_codex_gets_the_codes_that_it_acts_on_in_mid_stream(provider, code):
    preamble, content, failure = failing(provider, wire.error(provider, "No.", code))
    assert hear("responses", provider, preamble + content + failure).whole["error"]["code"] == code


def test_a_good_reply_carries_no_error_code(client, provider, stream):
    assert "x-toolbridge-error" not in hear(client, provider, Text("Six."), stream=stream).result.headers


@pytest.mark.parametrize(
    ("body", "given_status", "status"),
    [
        ({"code": 401, "msg": "The cause.", "success": False}, 200, 401),
        ({"object": "error", "message": "The cause.", "code": 400}, 200, 400),
        ({"detail": "The cause."}, 200, 502),
        ({"error": {"message": "The cause.", "code": "429"}}, 200, 429),
        ({"error": {"message": "The cause.", "status": 401}}, 200, 401),
        ({"error": "Bad Request", "message": "The cause."}, 400, 400),
        ({"error": True, "message": "The cause."}, 400, 400),
    ],
)
def test_an_errors_cause_and_status_are_found_in_other_shapes_too(provider, body, given_status, status):
    reply = hear("responses", provider, Response(body, given_status))

    assert (reply.result.status, reply.result.error) == (status, "upstream_error")
    assert reply.error.endswith("The cause.")


@pytest.mark.parametrize(
    "error", [{"message": "Slow down.", "retry_after": 12}, {"message": "Please wait 12 seconds."}]
)
def test_a_delay_in_the_body_becomes_a_header(error):
    assert hear("responses", "chat", Response({"error": error}, 429)).result.headers["retry-after"] == "12"
