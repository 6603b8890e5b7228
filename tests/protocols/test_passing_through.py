"""Between two sides of one protocol, all that the bridge need not touch is left as it was."""

import json

import pytest

from tests.protocols.frames import chat, messages, responses
from tests.protocols.hearing import attempt, question
from tests.protocols.streams import STREAMS, load, protocol_of
from tests.support import wire
from tests.support.samples import recording, recordings
from tests.support.script import Call, Reasoning, Search, Source, Text
from tests.support.upstream import Response
from tests.support.wire.sse import parse

TIDES = Source("https://harbour.example/tides", "Tides")
SCRIPT = [Reasoning("Hm."), Search("tides", [TIDES]), Text("Six.", [TIDES]), Call("tide")]
NOVEL = {"novel": {"list": [1, None, {"big": 2**70}], "empty": "", "no": False}}
# These are repaired on the way, or end in an error, and have tests of their own.
TOUCHED = ("responses/search.sse", "responses/failed-quota.sse", "chat/groq", "chat/mistral", "chat/openrouter-error")


def renamed(value):
    """With the model called as the client called it."""
    match value:
        case {"message": dict(inner)} | {"response": dict(inner)}:
            return value | {"message" if "message" in value else "response": renamed(inner)}
        case {"modelVersion": _}:
            return value | {"modelVersion": "asked-model"}
        case {"model": _}:
            return value | {"model": "asked-model"}
    return value


def with_novelties(value):
    """An unknown field in every object that has a type, an index or a role."""
    if isinstance(value, list):
        return [with_novelties(each) for each in value]
    if not isinstance(value, dict):
        return value
    known = {key: with_novelties(each) for key, each in value.items()}
    return known | NOVEL if {"type", "index", "role", "object"} & value.keys() else known


def relayed(protocol, answer, stream=True):
    return attempt(protocol, protocol, answer, body=question(protocol, stream, search=protocol != "chat"))


@pytest.mark.parametrize("name", [name for name in STREAMS if not name.startswith(TOUCHED)])
def test_a_stream_passes_event_for_event(name):
    assert relayed(protocol_of(name), [load(name)]).events == [renamed(event) for event in parse(load(name))]


def test_unknown_fields_pass_at_every_depth_of_a_stream(provider):
    events = with_novelties(parse(b"".join(wire.stream(provider, SCRIPT))))
    assert relayed(provider, events).events == [renamed(event) for event in events]


ITEM = {"type": "hologram", "id": "h_1", **NOVEL}
UNKNOWN = {
    "genai": [
        {"weatherReport": NOVEL},
        {"candidates": [{"content": {"parts": [{"hologram": NOVEL}]}, "finishReason": "A_NEW_REASON"}]},
    ],
    "messages": [
        *(messages.start(), {"type": "weather_report", **NOVEL}),
        *messages.block(0, ITEM, {"type": "hologram_delta", **NOVEL}),
        *(messages.ending("a_new_reason"), messages.STOP | NOVEL),
    ],
    "responses": [
        *(responses.CREATED, {"type": "codex.rate_limits", **NOVEL}, responses.added(ITEM)),
        *(responses.event("hologram.delta", **NOVEL), responses.done(ITEM), responses.ended(ITEM)),
    ],
    "chat": [chat.chunk(role="assistant", hologram=ITEM), {"object": "weather_report"}, chat.chunk("a_new_reason")],
}


def test_unknown_events_and_items_pass(provider):
    assert relayed(provider, UNKNOWN[provider]).events == [renamed(event) for event in UNKNOWN[provider]]


def test_a_json_reply_passes_unchanged_with_its_unknown_fields_and_items(provider):
    reply = with_novelties(wire.reply(provider, SCRIPT))
    if provider in ("messages", "responses"):
        reply["content" if provider == "messages" else "output"].insert(0, ITEM)
    assert relayed(provider, Response(reply), stream=False).json == renamed(reply)


@pytest.mark.parametrize("name", [name for name in recordings("*/*.json") if "/error-" not in name])
def test_a_recorded_json_reply_passes_unchanged(name):
    reply = json.loads(recording(name))
    passed = relayed(protocol_of(name), Response(reply), stream=False).json
    if "empty-id" in name:
        [call] = reply["choices"][0]["message"]["tool_calls"]
        call["id"] = passed["choices"][0]["message"]["tool_calls"][0]["id"] or "an id that the bridge made"
    assert passed == renamed(reply)


def test_every_choice_of_a_chat_reply_passes(stream):
    frames = [
        chat.HEAD | {"choices": [{"index": index, "delta": {"content": text}, "finish_reason": finish}]}
        for index, text, finish in [(0, "S", None), (1, "Se", None), (0, "ix", "stop"), (1, "ven", "stop")]
    ]
    result = relayed("chat", frames, stream)
    if stream:
        assert result.events == [renamed(frame) for frame in frames]
    else:
        assert [choice["message"]["content"] for choice in result.json["choices"]] == ["Six", "Seven"]


def test_an_http_error_passes_with_its_unknown_fields(provider):
    body = with_novelties(wire.error(provider, "Not today."))
    assert relayed(provider, Response(body, 400)).json == body


def test_an_error_in_mid_stream_passes_with_its_unknown_fields(provider):
    error = {"type": "api_error", "code": "novel_failure", "message": "It fell over.", **NOVEL}
    error |= {"code": 500, "status": "INTERNAL"} if provider == "genai" else {}
    failure = responses.ended(status="failed", error=error) if provider == "responses" else {"error": error}
    failure |= {"type": "error"} if provider == "messages" else {}
    *_, last = relayed(provider, [*wire.stream(provider, [Text("Six.")])[:-3], failure]).events
    assert last.get("response", last)["error"] == error


def test_the_upstreams_own_headers_pass_only_to_a_client_of_its_protocol(client, provider):
    response = Response(wire.stream(provider, SCRIPT), headers={"x-ratelimit-remaining-tokens": "5"})
    assert ("x-ratelimit-remaining-tokens" in attempt(client, provider, response).headers) == (client == provider)
