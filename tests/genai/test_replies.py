"""Replies in Gemini's protocol: its framing, its finish reasons and its errors."""

import json

import httpx2
import pytest
from google.genai import types

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import every_client, send, streamed_and_json
from tests.learning.asking import Running, rejecting
from tests.protocols.hearing import hear
from tests.protocols.live import Live
from tests.support import wire
from tests.support.dialects.genai import sdk
from tests.support.script import Call, Reasoning, Text, Usage
from tests.support.upstream import Response
from toolbridge.model.limits import MAX_CONTINUATIONS

QUOTA = {"code": 429, "message": "Quota exceeded.", "status": "RESOURCE_EXHAUSTED"}


def chunk(*parts, **candidate):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **candidate}]}


@pytest.mark.parametrize("reason", [each.value for each in types.FinishReason][1:])
def test_no_finish_reason_but_stop_passes_for_a_finished_answer(reason):
    reply = hear("chat", "genai", [chunk({"text": "So"}), chunk(finishReason=reason, finishMessage="Bad call.")])

    if reply.error:
        assert reason in reply.error
        assert "Bad call." in reply.error
    else:
        assert (reply.stop == "end") == (reason == "STOP")


def broken_off(text, token):
    usage = {"usageMetadata": {"promptTokenCount": 20, "candidatesTokenCount": 5}}
    return Response(chunk({"text": text}, finishReason="CONTINUATION", continuationToken=token) | usage)


@pytest.mark.parametrize("client", ["messages", "responses", "chat"])
@streamed_and_json
def test_a_reply_that_gemini_breaks_off_goes_on_with_its_latest_token(client, stream):
    body, rest = spelling.request(client, stream=stream), [Text("x."), Usage(input=30, output=1)]

    outcome = send(client, body, "gemini", broken_off("At ", "b25l"), broken_off("si", "dHdv"), rest)

    first, second, third = outcome.asked
    assert (second, third) == (first | {"continuationToken": "b25l"}, first | {"continuationToken": "dHdv"})
    assert (outcome.reply.text, outcome.reply.stop) == ("At six.", "end")
    assert (outcome.result.report.usage.input, outcome.result.report.usage.output) == (20, 11)


def test_a_reply_that_never_ends_stops_at_a_limit_and_a_peer_gets_the_token():
    endless = send("chat", spelling.request("chat"), "gemini", *[broken_off("On. ", "b25l")] * (MAX_CONTINUATIONS + 1))
    to_peer = send("genai", spelling.request("genai"), "gemini", broken_off("On. ", "b25l"))

    assert (endless.reply.text, endless.reply.stop) == ("On. " * (MAX_CONTINUATIONS + 1), "length")
    assert to_peer.result.json["candidates"][0]["continuationToken"] == "b25l"


def test_a_reply_does_not_go_on_where_that_could_pass_the_clients_limit():
    outcome = send("messages", spelling.request("messages", max_tokens=12), "gemini", *[broken_off("On. ", "b25l")] * 2)

    assert (outcome.reply.text, outcome.reply.stop) == ("On. On. ", "length")


def test_a_text_in_the_part_of_a_call_is_kept():
    reply = hear("chat", "genai", [chunk({"text": "Looking.", "functionCall": {"name": "Read"}}, finishReason="STOP")])

    assert (reply.text, [call.name for call in reply.calls]) == ("Looking.", ["Read"])


def test_a_malformed_call_spoils_one_reply_and_lets_nobody_rest():
    bridge = Running(offline.settings("genai").replace('"main/upstream-model"', '["main/first", "main/second"]'))
    quoting = "Malformed function call: print('prompt is too long')"
    malformed = Response(chunk(finishReason="MALFORMED_FUNCTION_CALL", finishMessage=quoting))

    spoiled, later = bridge.ask(malformed, Text("Six.")), bridge.ask(Text("Seven."))

    assert (spoiled.report.upstream, later.report.upstream) == ("main/second", "main/first")


@pytest.mark.parametrize("message", ["API key not valid. Please pass a valid API key.", "API key expired."])
def test_a_bad_key_gives_way_to_the_next_although_its_status_is_400(message):
    bridge = Running(offline.settings("genai", 'api_key_env = ["KEY_A", "KEY_B"]'))

    result = bridge.ask(rejecting(message), Text("Six."))

    assert (result.status, [attempt["key"] for attempt in result.report.failed_attempts]) == (200, ["KEY_A"])


@streamed_and_json
def test_arguments_that_cannot_be_mended_reach_the_client_so_that_it_tells_the_model(stream):
    body = spelling.request("genai", tools=["read"], stream=stream)

    [call] = send("genai", body, "chat", Call("read", "the tides, please")).reply.calls

    assert (call.name, call.arguments) == ("read", {"INVALID_JSON": "the tides, please"})


@every_client
@streamed_and_json
def test_a_blocked_prompt_is_a_refusal(client, stream):
    reply = hear(client, "genai", Response({"promptFeedback": {"blockReason": "SAFETY"}}), stream=stream)

    assert reply.stop == "refusal" or reply.whole["promptFeedback"]


@every_client
@pytest.mark.parametrize("end", [b"", b"\n", b"\r\n\r\n"])
def test_a_bare_error_in_mid_stream_reaches_the_client(client, end):
    reply = hear(client, "genai", [chunk({"text": "So"}), json.dumps({"error": QUOTA}, indent=2).encode() + end])

    assert (b'"So"' in reply.result.body, "Quota exceeded." in reply.error) == (True, True)


@every_client
def test_a_stream_that_comes_as_a_json_array_is_read(client):
    chunks = [chunk({"text": "At "}), chunk({"text": "six."}, finishReason="STOP")]

    assert hear(client, "genai", Response(json.dumps(chunks).encode())).text == "At six."
    assert "Quota" in hear(client, "genai", Response(json.dumps([{"error": QUOTA}]).encode())).error


def test_a_client_that_asks_for_no_events_gets_a_json_array():
    result = offline.run(
        "genai", spelling.request("genai"), "chat", Text("Six."), path="/v1beta/models/m:streamGenerateContent"
    )

    [only] = result.json
    assert only["candidates"][0]["content"]["parts"] == [{"text": "Six."}]


def test_the_sdks_chat_remembers_a_turn_that_had_a_keep_alive():
    live = Live("genai", "chat")
    live.wait()
    live.feed(*wire.stream("chat", [Text("Six.")]))
    response = httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=live.result.body)
    with httpx2.Client(transport=httpx2.MockTransport(lambda _: response)) as http:
        client = sdk.connect("http://bridge.test", "key", http_client=http)
        chat = client.chats.create(model="any")
        list(chat.send_message_stream("When?"))

    assert "".join(content.parts[0].text for content in chat.get_history(curated=True)) == "When?Six."


def test_thoughts_are_left_out_unless_the_client_asks_for_them():
    body = {"model": "any", "contents": [{"parts": [{"text": "When?"}]}]}

    reply = send("genai", body, "anthropic", [Reasoning("Hm."), Text("Six.")]).reply

    [part] = reply.entries[0]["parts"]
    assert (part["text"], "thoughtSignature" in part) == ("Six.", True)


def test_the_time_to_wait_is_translated_both_ways():
    retry_info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "35s"}
    limited = Response(wire.error("chat", "Slow down."), 429, {"retry-after": "35"})
    from_gemini = Response({"error": QUOTA | {"details": [retry_info]}}, 429)

    assert send("genai", spelling.request("genai"), "chat", limited).result.json["error"]["details"] == [retry_info]
    assert send("chat", spelling.request("chat"), "gemini", from_gemini).result.headers["retry-after"] == "35"
