"""Each wording of a rejection leads to the right adjustment, and each of an overflow to a compaction."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.spelling import assistant, image, pdf, request, user
from tests.learning.asking import Running, rejecting
from tests.support.script import Call, Text
from tests.support.upstream import Response
from toolbridge.config.profile_table import profile_table
from toolbridge.wire.wordings import rejections

CASES = tomllib.loads(Path(__file__).with_name("rejections.toml").read_text())

THOUGHT = [{"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}, {"type": "text", "text": "Hi."}]
ENCRYPTED = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"}
SEARCHED = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "q"}}
ADDED = {"type": "additional_tools", "role": "developer", "tools": [spelling.function("responses", "wait")]}
ADVISOR = {"type": "advisor_20260301", "name": "advisor", "model": "a-larger-model"}
FORMAT = {"format": {"type": "json_schema", "schema": spelling.SCHEMA}}

GEMINIS_FORMAT = {"responseMimeType": "application/json", "responseJsonSchema": spelling.SCHEMA}
LOOKED = Call("read")
SHOWN = [user("Look."), spelling.calls("genai", LOOKED), spelling.results("genai", (LOOKED, [image("genai")]))]


def from_gemini(*history, **settings):
    return "genai", request("genai", *history, **settings)


ANSWERS = {"forced": Call("read"), "genai_array": Text("[6]")}
ANSWERS |= dict.fromkeys(["schema", "genai_schema", "any_object"], Text('{"path": "a"}'))
REQUESTS = {
    "limit": ("messages", request("messages", max_tokens=128000)),
    "streamed": ("messages", request("messages", stream=True)),
    "temperature": ("messages", request("messages", temperature=0.5)),
    "thinking": ("messages", request("messages", thinking={"type": "adaptive"})),
    "no_thinking": ("messages", request("messages", thinking={"type": "disabled"})),
    "after_call": ("messages", request("messages", spelling.round_trip("messages", Call("read")), user("Go on."))),
    "schema": ("messages", request("messages", output_config=FORMAT)),
    "forced": ("messages", request("messages", tools=["read"], tool_choice=spelling.forcing("messages", "read"))),
    "image": ("messages", request("messages", user([image("messages")]))),
    "linked": ("messages", request("messages", user([image("messages", "https://tides.example/gone.png")]))),
    "images": ("messages", request("messages", user([image("messages"), image("messages")]))),
    "file": ("messages", request("messages", user([pdf("messages")]))),
    "signed": ("messages", request("messages", user("Hello."), assistant(THOUGHT), user("Go on."))),
    "encrypted": ("responses", request("responses", user("Hello."), ENCRYPTED, assistant("Hi."), user("Go on."))),
    "searched": ("responses", request("responses", user("Hello."), SEARCHED, assistant("Hi."), user("Go on."))),
    "advisor": ("messages", request("messages", tools=["read", ADVISOR])),
    "image_generation": ("responses", request("responses", tools=["read", {"type": "image_generation"}])),
    "additional_tools": ("responses", request("responses", ADDED, user("Hello."))),
    "genai_sampling": from_gemini(generationConfig={"topK": 3, "presencePenalty": 1, "frequency_penalty": 1}),
    "genai_no_budget": from_gemini(generationConfig={"thinking_config": {"thinking_budget": 0}}),
    "genai_level": from_gemini(**spelling.effort("genai", "minimal")),
    "genai_schema": from_gemini(generationConfig=GEMINIS_FORMAT),
    "any_object": ("responses", request("responses", text={"format": {"type": "json_object"}})),
    "genai_array": from_gemini(generationConfig=GEMINIS_FORMAT | {"responseJsonSchema": {"type": "array"}}),
    "genai_shown": from_gemini(*SHOWN),
    "genai_prefill": from_gemini(user("Hello."), assistant("Well,")),
} | {
    effort: ("responses", request("responses", **spelling.effort("responses", effort)))
    for effort in ("none", "high", "xhigh", "max")
}


@pytest.mark.parametrize("name", CASES)
def test_a_rejected_request_is_adjusted_and_only_facts_about_the_model_are_kept(name):
    case = CASES[name]
    client, body = REQUESTS[case.get("request", "limit")]
    answer, learned = ANSWERS.get(case.get("request"), Text("Done.")), case.get("learned", {})
    bridge = Running(offline.settings(case.get("to", "chat")))

    first = bridge.ask(rejecting(case["says"], case.get("status", 400)), answer, client=client, body=body)
    later = bridge.ask(answer, client=client, body=body)

    rejected, accepted = (sent.json for sent in first.sent)
    assert (first.status, first.error) == (200, None)
    assert accepted != rejected
    assert first.report.failed_attempts[0]["adjustment"] == learned | case.get("once", {})
    assert first.report.learned.get("main/upstream-model", {}) == learned
    for line in bridge.memory.learned_settings(now=0):
        assert tomllib.loads(line.partition(": ")[2]) == {"models": {"upstream-model": learned}}
    if "once" not in case:
        assert later.sent[0].json == accepted
    if not learned:
        assert later.sent[0].json == rejected


def test_every_entry_of_the_table_compiles_and_sets_valid_profile_values():
    for rejection in rejections():
        assert all(re.compile(words) for words in rejection.words)
        assert bool(rejection.set) != bool(rejection.derive)
        profile_table().model_validate({"protocol": "chat", "base_url": "http://a.test"} | rejection.set)


@pytest.mark.parametrize(
    "message",
    [
        "the prompt is longer than the context length currently available to the model",
        "prompt too long; exceeded max context length by 12 tokens",
        "the input length exceeds the context length",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "Prompt too long",
        "Prompt exceeds max length",
        "invalid params, context window exceeds limit",
        "Range of input length should be [1, 129024]",
        "prompt token count of 140000 exceeds the limit of 128000",
        "Input length 140000 exceeds the maximum allowed input length of 131040 tokens",
        "request (3031 tokens) exceeds the available context size (1024 tokens), try increasing it",
        "input length and `max_tokens` exceed context limit: 199900 + 4096 > 200000",
        "This model's maximum context length is 32768 tokens. However, you requested 0 output tokens and your prompt "
        "contains at least 32769 input tokens, for a total of at least 32769 tokens.",
    ],
)
def test_an_overflow_in_any_vendors_words_makes_the_client_compact(message):
    result = offline.run("messages", request("messages"), "chat", rejecting(message))
    assert result.error == "context_length_exceeded"
    assert "prompt is too long" in result.json["error"]["message"]
    assert message in result.json["error"]["message"]


def hidden(message):
    provider = {"raw": json.dumps({"error": {"message": message}}), "provider_name": "Lab"}
    minimax = {"choices": None, "base_resp": {"status_code": 2013, "status_msg": message}}
    field = json.dumps({"code": 400, "message": message}).encode()
    return {
        "metadata.raw": Response({"error": {"message": "Provider returned error", "metadata": provider}}, 400),
        "base_resp": Response(minimax),
        "base_resp in a stream": Response([b"data: %s\n\n" % json.dumps(minimax).encode()]),
        "error field": Response([b"error: %s\n\n" % field, b"data: [DONE]\n\n"]),
    }


@pytest.mark.parametrize("client", ["messages", "chat"])
@pytest.mark.parametrize("place", hidden(""))
def test_an_error_is_found_wherever_a_vendor_hides_it(client, place):
    shown = offline.run(client, request(client), "chat", hidden("Not today.")[place])
    overflow = offline.run(client, request(client), "chat", hidden("Prompt too long")[place])
    assert "Not today." in shown.json["error"]["message"]
    assert overflow.error == "context_length_exceeded"


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ({"message": "Rate limit reached. Please try again in 1m3.2s."}, "64"),
        ({"message": "Rate limit reached. Please try again in 20ms."}, "1"),
        ({"message": "Please retry after 6 seconds."}, "6"),
        ({"message": "You exceeded your current quota.", "details": [{"retryDelay": "41s"}]}, "41"),
        ({"message": "Slow down."}, "5"),
    ],
)
def test_every_rate_limit_tells_the_client_when_to_come_back(error, seconds):
    result = offline.run("responses", request("responses"), "chat", Response({"error": error}, 429))
    assert (result.status, result.headers["retry-after"]) == (429, seconds)
    assert "x-should-retry" not in result.headers


@pytest.mark.parametrize("client", ["messages", "responses"])
def test_an_account_that_is_out_of_credit_is_not_asked_again(client):
    answer = rejecting("You exceeded your current quota.", 429, code="insufficient_quota")
    headers = offline.run(client, request(client), "responses", answer).headers
    assert headers["x-should-retry"] == "false"
    assert "retry-after" not in headers


@pytest.mark.parametrize("code", ["bio_policy", "image_content_policy_violation", "image_parse_error"])
def test_a_policy_or_image_error_inside_a_stream_is_shown_once(code):
    failed = {"type": "response.failed", "response": {"status": "failed", "error": {"code": code, "message": "No."}}}
    answer = Response([b"data: %s\n\n" % json.dumps(failed).encode()])
    result = offline.run("messages", request("messages", stream=True), "responses", answer)
    assert (result.status, result.headers["x-should-retry"]) == (424, "false")
