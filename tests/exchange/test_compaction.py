"""Both clients can compact on every upstream, and carry on from there."""

import json
import re

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Conversation, Route, every_pair, send, streamed_and_json
from tests.exchange.spelling import of_type, request, user
from tests.media.samples import file, pdf
from tests.support import requests, wire
from tests.support.bridge import PROFILES
from tests.support.samples import capture
from tests.support.script import Call, Reasoning, Stop, Text, Usage
from tests.support.upstream import Response
from tests.support.wire import PROTOCOLS

COMPACTING = ["openai", "chatgpt"]
OTHERS = [profile for profile in PROFILES if profile not in COMPACTING]
SUMMARY = [Reasoning("Hm."), Text("We said hi, é.")]
TRIGGER = {"type": "compaction_trigger"}
OPENAIS = {"type": "compaction", "id": "cmp_1", "encrypted_content": "gAAAAABopaque"}


def compacted(route):
    return send("responses", capture("codex-compaction"), route, SUMMARY).reply.entries


def continuing(items):
    return request("responses", user("Say OK."), items, user("And now?"))


@pytest.mark.parametrize("profile", OTHERS)
@streamed_and_json
def test_remote_compaction_does_not_fail_and_gives_exactly_one_item(profile, stream):
    outcome = send("responses", capture("codex-compaction") | {"stream": stream}, profile, SUMMARY)

    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]
    assert of_type(outcome.sent, "compaction_trigger") == []
    assert "summary" in requests.text(outcome.sent, "user").rpartition("Say OK.")[2]
    choice = requests.settings(outcome.sent).get("tool_choice")
    assert "tools" not in outcome.sent or choice in ("none", {"type": "none"}, {"mode": "NONE"})


@pytest.mark.parametrize("profile", PROTOCOLS)
def test_a_remark_before_a_tool_call_is_not_taken_for_the_summary(profile):
    outcome = send(
        "responses", capture("codex-compaction"), profile, *[[Text("Let me look."), Call("exec_command")]] * 2
    )

    assert (outcome.result.status, outcome.error) == (502, "bad_reply")


@pytest.mark.parametrize("profile", OTHERS)
@pytest.mark.parametrize(
    "history", ["Say hi.", spelling.round_trip("responses", Call("read"))], ids=["string", "items"]
)
def test_the_compact_endpoint_gives_one_item_too(profile, history):
    outcome = send("responses", {"model": "m", "input": history}, profile, SUMMARY, path="/v1/responses/compact")

    assert not outcome.result.sent[0].url.endswith("/compact")
    assert outcome.result.json["object"] == "response.compaction"
    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]
    assert "We said hi, é." in requests.text(send("responses", continuing(outcome.reply.entries), profile).sent)


@pytest.mark.parametrize("then", PROFILES)
def test_the_bridges_summary_can_be_carried_to_any_upstream(then):
    sent = send("responses", continuing(compacted("chat")), then).sent

    assert spelling.in_order(sent, "Say OK.", "We said hi", "And now?")
    assert of_type(sent, "compaction") == []


def test_a_second_compaction_sees_the_first_summary():
    body = continuing(compacted("chat"))
    body["input"].append(TRIGGER)

    assert "We said hi" in requests.text(send("responses", body, "messages", SUMMARY).sent)


@pytest.mark.parametrize("route", [Route("chat"), Route("chat", search="responses"), Route("messages")], ids=str)
@pytest.mark.parametrize(
    "fields",
    [{"search": {}}, {"search": {"external_web_access": False}}, {"tools": ["read"], "tool_choice": "required"}],
    ids=["search", "cached-search", "forced"],
)
def test_the_routes_own_model_summarises_whatever_tools_the_request_offers(route, fields):
    outcome = send("responses", request("responses", user("Hi."), TRIGGER, **fields), route, SUMMARY)

    assert (len(outcome.asked), outcome.searched) == (1, [])
    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]


@pytest.mark.parametrize(
    "answer", [[Text("Half a summ"), Stop("length")], [Reasoning("Hm.")], [Call("read")]], ids=["cut", "empty", "call"]
)
@streamed_and_json
def test_without_a_whole_summary_nothing_is_compacted(answer, stream):
    outcome = send("responses", capture("codex-compaction") | {"stream": stream}, "chat", answer, answer)

    assert re.search("no complete summary|does not allow", outcome.result.json["error"]["message"])
    assert outcome.result.status >= 400


@pytest.mark.parametrize("route", [Route("openai"), Route("chatgpt"), Route("chatgpt", search="responses")], ids=str)
@streamed_and_json
def test_an_upstream_that_compacts_gets_the_trigger_and_its_item_is_not_wrapped(route, stream):
    done = {"type": "response.output_item.done", "output_index": 0, "item": OPENAIS}
    events = wire.stream("responses", [])
    events.insert(-1, wire.sse.event(done))

    outcome = send("responses", capture("codex-compaction") | {"stream": stream}, route, Response(events))

    assert outcome.sent["input"][-1] == TRIGGER
    assert outcome.reply.entries == [OPENAIS]
    assert OPENAIS in send("responses", continuing(OPENAIS), route).sent["input"]


@pytest.mark.parametrize("profile", COMPACTING)
def test_an_upstream_that_compacts_gets_the_compact_request_without_the_bridges_envelopes(profile):
    conversation = Conversation("responses")
    conversation.turn("messages", SUMMARY)
    answer = {"object": "response.compaction", "output": [OPENAIS]}

    result = send("responses", conversation.body, profile, Response(answer), path="/v1/responses/compact").result

    assert result.sent[0].url.endswith("/v1/responses/compact")
    assert result.sent[0].json.keys() == conversation.body.keys()
    assert result.json == answer


@pytest.mark.parametrize(
    ("upstream", "token"),
    [("messages", "gAAAAABopaque"), ("chat", "gAAAAABopaque"), ("responses", "tb1.damaged"), ("openai", "tb2.e30=")],
)
def test_a_compaction_item_that_the_upstream_cannot_read_is_refused(upstream, token):
    outcome = send("responses", continuing(OPENAIS | {"encrypted_content": token}), upstream)

    assert "compaction" in outcome.refusal("unreadable_compaction")


@every_pair
@streamed_and_json
def test_an_overflow_is_an_http_error_that_makes_the_client_compact(client, upstream, stream):
    result = send(client, request(client, stream=stream), upstream, Response(wire.overflow(upstream), 400)).result

    error = result.json["error"]
    if client == "messages":
        assert (result.status in (400, 424), "prompt is too long" in error["message"]) == (True, True)
    elif client == "genai":  # no error makes its clients compact
        assert (result.status, result.headers["x-toolbridge-error"]) == (400, "context_length_exceeded")
    else:
        assert (result.status, error["code"]) == (400, "context_length_exceeded")


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_claude_codes_summarising_turn_is_an_ordinary_one(upstream):
    body = capture("claude-thinking-image")
    body["messages"][-1]["content"].append(spelling.text("messages", "Summarise the conversation."))

    outcome = send("messages", body, upstream, Text("<summary>We read a file.</summary>"))

    assert "Summarise the conversation." in json.dumps(outcome.sent[spelling.HISTORY[upstream]][-1])
    assert outcome.reply.text == "<summary>We read a file.</summary>"


class SmallModel:
    """It overflows past `window` bytes. Its summary lists every RULE-n that it was shown, in a summary or otherwise."""

    def __init__(self, window):
        self.window, self.read = window, []

    def __call__(self, sent):
        if len(json.dumps(sent.json)) > self.window:
            return Response(wire.overflow(sent.protocol), 400)
        self.read.append(requests.text(sent.json))
        return Text("Rules: " + " ".join(dict.fromkeys(re.findall(r"RULE-\d+;", self.read[-1]))))


@pytest.mark.parametrize("upstream", [*PROTOCOLS, "mistral"])
@streamed_and_json
def test_a_history_that_overflows_is_read_whole_and_in_order_for_its_summary(upstream, stream):
    rules = [f"RULE-{number};" for number in range(101)]
    history = [spelling.system(rules[0]), *compacted("chat")]
    for number, rule in enumerate(rules[1:]):
        call = Call("read", {"path": "a"})
        used = [*spelling.calls("responses", call), *spelling.results("responses", (call, f"{rule} {'x' * 300}"))]
        history += used if number % 2 else [user(f"{rule} {'x' * 300}")]
    model = SmallModel(12_000)

    outcome = send("responses", request("responses", history, TRIGGER, stream=stream), upstream, *[model] * 40)

    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]
    assert "We said hi" in model.read[0]
    later = send("responses", request("responses", outcome.reply.entries, user("Go on.")), upstream).sent
    assert re.findall(r"RULE-\d+;", requests.text(later)) == rules


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_one_result_that_overflows_by_itself_is_read_in_pieces(upstream):
    call = Call("read")
    history = [user("Hi."), *spelling.calls("responses", call), *spelling.results("responses", (call, "#" * 500_000))]
    model = SmallModel(100_000)

    outcome = send("responses", request("responses", history, TRIGGER), upstream, *[model] * 20)

    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]
    assert sum(text.count("#") for text in model.read) == 500_000


def test_a_model_on_which_nothing_fits_gives_its_overflow_after_a_few_requests():
    body = request("responses", user("x" * 100_000), TRIGGER)

    outcome = send("responses", body, "chat", *[SmallModel(100)] * 10)

    assert outcome.error == "context_length_exceeded"


@pytest.mark.parametrize("upstream", PROTOCOLS)
@streamed_and_json
def test_a_history_that_leaves_its_summary_no_room_is_read_in_pieces_too(upstream, stream):
    body = request("responses", user("#" * 30_000), TRIGGER, stream=stream)
    ran_out = [Text("Half a summ"), Stop("length"), Usage(input=8000, output=192)]

    outcome = send("responses", body, Route(upstream, "context_window = 8192"), ran_out, ran_out, *[SUMMARY] * 5)

    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]
    assert sum(requests.text(asked).count("#") for asked in outcome.asked[2:]) == 30_000


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_a_pdf_that_overflows_by_itself_is_summarised_from_its_text(upstream):
    body = request("responses", user([file("responses", pdf(*["#" * 50] * 200))]), TRIGGER)
    model = SmallModel(9000)

    outcome = send("responses", body, upstream, *[model] * 20)

    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]
    assert sum(text.count("#") for text in model.read) == 10_000


def test_a_history_that_a_gateway_finds_too_large_is_read_in_pieces():
    too_large = Response(b"<html>413 Request Entity Too Large</html>", 413)

    outcome = send("responses", request("responses", user("#" * 30_000), TRIGGER), "chat", too_large, SUMMARY, SUMMARY)

    assert [item["type"] for item in outcome.reply.entries] == ["compaction"]
    assert sum(requests.text(asked).count("#") for asked in outcome.asked[1:]) == 30_000
