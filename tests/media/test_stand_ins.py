"""What a model reads in place of an image or file that it cannot take."""

import base64
import json

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import TRANSLATED, Conversation, Route, assert_continues, every_pair, send
from tests.exchange.spelling import in_order, of_type, request, user
from tests.media.samples import file, image, media_in, pdf, png
from tests.support import wire
from tests.support.script import Call, Text
from tests.support.upstream import Response
from tests.support.wire import PROTOCOLS
from toolbridge.exchange.commands import Compute, Computed, DropUpstream
from toolbridge.exchange.media import stand_ins
from toolbridge.exchange.memory import Memory

REPORT = pdf("High tide is at 06:12.", "Low tide is at 12:30.")


def text_only(profile, table=""):
    return Route(profile, f"images = false\nfiles = false\n{table}")


def attachments(client):
    return [spelling.text(client, "Before."), image(client, png()), file(client, REPORT), spelling.text(client, "End.")]


def in_a_result(client, content):
    call = Call("read")
    return [user("Read it."), *spelling.calls(client, call), *spelling.results(client, (call, content))]


@every_pair
@pytest.mark.parametrize("place", ["message", "result"])
def test_a_text_only_model_reads_a_line_for_an_image_and_the_text_of_a_pdf(client, upstream, place):
    history = user(attachments(client)) if place == "message" else in_a_result(client, attachments(client))

    outcome = send(client, request(client, history, tools=["read"]), text_only(upstream))

    assert media_in(outcome.sent) == []
    end = [] if (client, place) == ("genai", "result") else ["End."]  # its results have one text, before their media
    assert in_order(outcome.sent, "Before.", "this model takes no images", "report.pdf", "06:12", "12:30", *end)
    assert outcome.result.report.media == {"left out": 1, "as text": 1}
    assert "media" in outcome.noticed


@every_pair
def test_a_model_of_which_nothing_is_known_is_sent_both(client, upstream):
    outcome = send(client, request(client, user(attachments(client))), upstream)

    assert len(media_in(outcome.sent)) == 2
    assert (outcome.result.computed, outcome.result.report.media) == ([], {})


@pytest.mark.parametrize(("key", "kept"), [("images", "file"), ("files", "image_url")])
def test_each_key_holds_back_only_its_own_kind(key, kept):
    sent = send("messages", request("messages", user(attachments("messages"))), Route("chat", f"{key} = false")).sent

    assert [part["type"] for part in media_in(sent)] == [kept]


@pytest.mark.parametrize(
    "route",
    [Route("deepseek", model="deepseek-v4-pro"), Route("groq", model="openai/gpt-oss-120b")],
    ids=str,
)
def test_known_text_only_models_need_no_setting(route):
    assert media_in(send("messages", request("messages", user(attachments("messages"))), route).sent) == []


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_a_pdf_is_read_once_and_each_turn_continues_the_last(upstream):
    talk, memory = Conversation("messages", user([file("messages", REPORT), file("messages", REPORT)])), Memory()

    first = talk.turn(text_only(upstream), memory=memory)
    second = talk.turn(text_only(upstream), memory=memory)
    after_restart = talk.turn(text_only(upstream))

    assert [len(turn.result.computed) for turn in (first, second, after_restart)] == [1, 0, 1]
    assert_continues(first.sent, second.sent)
    assert_continues(second.sent, after_restart.sent)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (REPORT[:40], "it is damaged"),
        (b"not a PDF at all", "it is damaged"),
        (pdf("Secret.", locked=True), "it is encrypted"),
        (pdf(""), "it holds no text"),
        (b"", "A file (report.pdf, application/pdf) was left out"),
    ],
    ids=["cut", "garbage", "encrypted", "scan", "empty"],
)
def test_a_pdf_that_cannot_be_read_becomes_a_line_that_says_why(data, why):
    assert why in json.dumps(send("chat", request("chat", user([file("chat", data)])), text_only("chat")).sent)


def test_a_huge_pdf_is_not_even_opened(monkeypatch):
    monkeypatch.setattr(stand_ins, "MAX_PDF", 100)

    outcome = send("chat", request("chat", user([file("chat", REPORT)])), text_only("chat"))

    assert "whose text can be read" in json.dumps(outcome.sent)
    assert outcome.result.computed == []


@pytest.mark.parametrize(("mark", "encode"), [("BASE64", base64.b64encode), ("base64", base64.urlsafe_b64encode)])
def test_a_file_is_read_in_any_spelling_of_base64(mark, encode):
    url = f"data:text/plain;{mark},{encode(b'Tides??? >>> at six').decode()}"
    body = request("chat", user([{"type": "file", "file": {"file_data": url}}]))

    assert "Tides??? >>> at six" in json.dumps(send("chat", body, text_only("chat")).sent)


def test_a_text_whose_characters_are_a_token_each_leaves_room_in_the_window_too():
    body = request("chat", user([file("chat", "潮".encode() * 9000, "text/plain")]))

    sent = str(send("chat", body, text_only("chat", "context_window = 4096")).sent)

    assert (sent.count("潮"), "cut off here, after 1,365 characters" in sent) == (1365, True)


def test_a_long_text_is_cut_so_that_it_leaves_room_in_the_window():
    body = request("chat", user([file("chat", pdf(*["#" * 50] * 200))]))

    sent = json.dumps(send("chat", body, text_only("chat", "context_window = 4096")).sent)

    assert "cut off here, after 4,096 characters" in sent
    assert 2000 < sent.count("#") < 4096


def test_a_job_that_fails_costs_one_turn_and_the_conversation_goes_on():
    body, settings, memory = request("chat", user([file("chat", REPORT)])), text_only("chat").settings, Memory()
    exchange = offline.start("chat", body, settings, memory=memory)
    [job] = exchange.start(0)

    *_, asked = exchange.receive(job.call, Computed(problem="it took more than 30 s"), 30)

    assert b"its text could not be read, as it took more than 30 s" in asked.body
    assert offline.start("chat", body, settings, memory=memory).start(31)[0].body == asked.body


def test_a_job_is_cancelled_when_the_exchange_ends():
    exchange = offline.start("chat", request("chat", user([file("chat", REPORT)])), text_only("chat").settings)
    [job] = exchange.start(0)

    exchange.hang_up(1)

    assert isinstance(job, Compute)
    assert exchange.wake(1) == [DropUpstream(job.call, cancel=True)]


@pytest.mark.parametrize(("client", "upstream"), [pair for pair in TRANSLATED if pair[0] != "messages"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_text_file_reaches_another_protocol_as_its_text(client, upstream, encoding):
    table = file(client, "port,höhe\nBrest,7".encode(encoding), "text/csv", "tides.csv")

    sent = send(client, request(client, user([table])), upstream).sent

    assert media_in(sent) == []
    assert in_order(sent, "tides.csv", json.dumps("port,höhe\nBrest,7")[1:-1])


@pytest.mark.parametrize("media_type", ["application/zip", "image/tiff"])
def test_a_type_that_the_protocol_lacks_becomes_a_line(media_type):
    body = request("responses", user([file("responses", b"\0\1\2\xff", media_type, "odd")]))

    assert f"(odd, {media_type}) was left out" in json.dumps(send("responses", body, "messages").sent)


@pytest.mark.parametrize(
    ("client", "stored"),
    [
        ("messages", {"type": "image", "source": {"type": "file", "file_id": "file_1"}}),
        ("messages", {"type": "document", "source": {"type": "file", "file_id": "file_1"}}),
        ("responses", {"type": "input_image", "file_id": "file_1"}),
        ("responses", {"type": "input_file", "file_id": "file_1"}),
        ("chat", {"type": "file", "file": {"file_id": "file_1"}}),
    ],
)
def test_a_stored_file_goes_only_to_a_peer_that_takes_it(client, stored):
    body = request(client, user([stored]))

    assert stored in media_in(send(client, body, client).sent)
    for route in [*(other for other in PROTOCOLS if other != client), text_only(client)]:
        sent = json.dumps(send(client, body, route).sent)
        assert "was left out here" in sent
        assert "file_1" not in sent


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_the_words_and_images_inside_and_beside_a_document_are_reached(upstream):
    inner = [spelling.text("messages", "Inner."), image("messages", png())]
    nested = {"type": "document", "source": {"type": "content", "content": inner}}
    plain = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Plain."}}
    captioned = file("messages", REPORT) | {"context": "Caption."}

    sent = send("messages", request("messages", user([nested, plain, captioned])), text_only(upstream)).sent

    assert media_in(sent) == []
    assert in_order(sent, "Inner.", "takes no images", "Plain.", "Caption.", "06:12")


def test_tokens_are_counted_for_what_the_model_would_read():
    body = request("messages", user(attachments("messages")))
    counted = Response({"input_tokens": 77})

    result = offline.run("messages", body, text_only("messages").settings, counted, path="/v1/messages/count_tokens")

    assert media_in(result.sent[0].json) == []
    assert "06:12" in json.dumps(result.sent[0].json)
    assert result.json == {"input_tokens": 77}


@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize("overflows", [False, True], ids=["whole", "in-pieces"])
def test_a_history_with_both_can_be_compacted(upstream, overflows):
    body = request("responses", in_a_result("responses", attachments("responses")), {"type": "compaction_trigger"})
    answers = [Response(wire.overflow(upstream), 400)] * overflows + [Text("A summary.")] * 3

    outcome = send("responses", body, text_only(upstream), *answers)

    assert len(of_type(outcome.reply.entries, "compaction")) == 1
    assert media_in(outcome.asked) == []
    assert "06:12" in json.dumps(outcome.asked[overflows:])


def test_an_upstreams_own_compact_endpoint_gets_no_image_either():
    body = request("responses", user(attachments("responses")))
    settings = text_only("responses", "compaction = true").settings

    result = offline.run("responses", body, settings, Response({"output": []}), path="/v1/responses/compact")

    assert result.sent[0].url.endswith("/compact")
    assert media_in(result.sent[0].json) == []
