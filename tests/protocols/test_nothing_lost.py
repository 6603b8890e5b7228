"""Words, speakers and images that have no exact place on the other side still get there."""

import pytest

from tests.exchange import spelling
from tests.exchange.driver import TRANSLATED, assert_continues, send
from tests.exchange.spelling import PDF, PNG, assistant, in_order, request, system, user
from tests.protocols.frames import chat
from tests.protocols.frames.responses import CREATED, delta, done, ended, message, text_done
from tests.protocols.hearing import hear
from tests.support import requests
from tests.support.script import Call

not_chat = ["messages", "responses"]


@pytest.mark.parametrize("client", not_chat)
@pytest.mark.parametrize("text", ["<think> opens a model's reasoning.", "<think>", "\n<think> ends with </thi"])
@pytest.mark.parametrize("ending", [chat.chunk("stop"), chat.DONE], ids=["stop", "done"])
def test_an_answer_that_ends_normally_inside_a_think_tag_arrives_whole(client, stream, text, ending):
    frames = [*(chat.chunk(content=each) for each in text), ending]
    assert hear(client, "chat", frames, stream=stream).text == text


@pytest.mark.parametrize("client", not_chat)
def test_an_open_think_tag_before_a_call_is_still_reasoning(client, stream):
    frames = [chat.chunk(content="<think>Hm."), chat.fragment(0, "a", "tide", "{}"), chat.chunk("tool_calls")]
    reply = hear(client, "chat", frames, stream=stream)
    assert (reply.reasoning, reply.text, reply.called) == ("Hm.", "", [("tide", {})])


@pytest.mark.parametrize(
    ("inside", "stays"),
    [
        ("some words", True),
        ("cite", True),
        ("cite\ue202these very words", True),
        ("entity\ue202Oban", True),
        ("cite\ue202turn0search0\ue202turn1news2", False),
        ("filecite\ue202turn0file0\ue202L8-L13", False),
    ],
    ids=ascii,
)
def test_only_citation_markers_are_taken_out_of_the_text(client, stream, inside, stays):
    text = f"Six \ue200{inside}\ue201 today."
    frames = [CREATED, *map(delta, text), text_done(text), done(message(text)), ended(message(text))]
    assert hear(client, "responses", frames, stream=stream).text == (text if stays else "Six  today.")


@pytest.mark.parametrize("upstream", not_chat)
def test_each_speakers_name_reaches_the_model(upstream):
    history = [
        system("Be fair.") | {"name": "judge"},
        user("Tea.") | {"name": "ann"},
        user([spelling.image("chat")]) | {"name": "bob"},
        assistant("Noted.") | {"name": "waiter"},
        user("Thanks."),
    ]
    outcome = send("chat", request("chat", history), upstream)
    assert "judge: Be fair." in str(outcome.sent)
    assert in_order(outcome.sent, "ann: Tea.", "bob:", PNG, "waiter: Noted.", "Thanks.")
    assert outcome.noticed == []


def holders(body, data):
    """The roles of the messages that hold `data`."""
    return [entry.get("role") for entry in requests.messages(body) if data in str(entry)]


@pytest.mark.parametrize(("client", "upstream"), TRANSLATED)
@pytest.mark.parametrize(("media", "data"), [(spelling.image, PNG), (spelling.pdf, PDF)], ids=["image", "file"])
@pytest.mark.parametrize("words", [[], ["Here."]], ids=["alone", "with text"])
def test_the_assistants_media_reach_the_model_in_a_user_message(client, upstream, media, data, words):
    history = [
        user("Draw."),
        assistant([*(spelling.text(client, each) for each in words), media(client)]),
        user("Why?"),
    ]
    sent = send(client, request(client, history), upstream).sent
    assert holders(sent, data) == ["user"]
    assert in_order(sent, "Draw.", *words, data, "Why?")
    assert requests.text(sent, "assistant")
    assert_continues(sent, send(client, request(client, history, assistant("So."), user("Oh.")), upstream).sent)


@pytest.mark.parametrize(("client", "upstream"), TRANSLATED)
def test_the_assistants_image_does_not_part_a_call_from_its_result(client, upstream):
    question, *rest = spelling.round_trip(client, Call("read", {"path": "a"}))
    body = request(client, question, assistant([spelling.image(client)]), rest, tools=["read"])
    assert in_order(send(client, body, upstream).sent, "Result 0.", PNG)


@pytest.mark.parametrize(("calls", "error"), [(10, None), (11, "reply_too_large")])
def test_a_call_counts_once_against_the_limit_on_parts(monkeypatch, client, provider, calls, error):
    monkeypatch.setattr("toolbridge.protocols.base.reading.MAX_PARTS", 10)
    script = [Call("tide", {}, id=f"call_{number}") for number in range(calls)]
    assert hear(client, provider, script).result.error == error
