"""A prompt that Ollama cuts is an error, and one that fits is not."""

import inspect

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Route, send
from tests.exchange.spelling import assistant, system, user
from tests.local.scripted import ScriptedOllama
from tests.support.script import Text, Usage
from toolbridge.discovery import ollama_prompt

SERVED = ["chat", "responses", "messages"]
THOUGHT = "hmm " * 950


def words(count, word="tide"):
    return f"{word} " * count


def ask(server, *history, answer=None, client="chat", protocol="chat", limits="", **fields):
    body = spelling.request(client, *history, stream=True, **fields)
    to = Route("ollama", f'protocol = "{protocol}"', limits=limits)
    return send(client, body, to, answer or Text("Done."), server=server, vendor=protocol)


def after(opening):
    return [user(opening), assistant("Noted."), user("Go on.")]


@pytest.mark.parametrize("is_loaded", [True, False])
@pytest.mark.parametrize("protocol", SERVED)
@pytest.mark.parametrize(
    ("history", "code"),
    [
        (after(words(1001, "a")), "context_length_exceeded"),
        ([user(words(1001, "a"))], "window_too_small"),
        ([system(words(1001)), *after("Hello.")], "window_too_small"),
    ],
    ids=["history", "first turn", "instructions"],
)
def test_a_prompt_that_would_be_cut_is_not_sent(history, code, protocol, is_loaded):
    outcome = ask(ScriptedOllama(is_loaded=is_loaded), *history, protocol=protocol)

    message = outcome.result.json["error"]["message"]
    assert (outcome.error, outcome.asked) == (code, [])
    assert "window of 1000 tokens" in message
    assert "OLLAMA_CONTEXT_LENGTH=32768" in message
    assert "then choose another" in message
    assert ("prompt is too long" in message) == (code == "context_length_exceeded")


def test_a_conversation_that_quotes_the_bridges_own_code_is_measured_like_any_other():
    history = [*after(words(1001, "a")), assistant("Yes?"), user(inspect.getsource(ollama_prompt))]

    outcome = ask(ScriptedOllama(), *history)

    assert (outcome.error, outcome.asked) == ("context_length_exceeded", [])


def test_a_prompt_that_only_looks_too_long_is_answered():
    outcome = ask(ScriptedOllama(), *after(words(900, "responsibilities")), answer=[Text("Done."), Usage(input=905)])

    assert outcome.reply.text == "Done."


@pytest.mark.parametrize(
    ("protocol", "earlier"),
    [
        ("chat", [assistant("Noted.") | {"reasoning": THOUGHT}]),
        ("responses", [{"type": "reasoning", "summary": [], "encrypted_content": THOUGHT}, assistant("Noted.")]),
        ("messages", [assistant([{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": "Noted."}])]),
    ],
)
def test_reasoning_that_is_sent_back_counts(protocol, earlier):
    history = [user("Hello."), earlier, user(words(100))]

    assert ask(ScriptedOllama(), *history, client=protocol, protocol=protocol).error == "context_length_exceeded"


@pytest.mark.parametrize(("read", "is_cut"), [(1000, True), (12, True), (950, False), (1200, False)])
@pytest.mark.parametrize("knows_window_from", ["ollama", "ollama, afterwards", "the settings"])
def test_a_server_that_will_not_say_is_judged_by_what_it_read(knows_window_from, read, is_cut):
    server = ScriptedOllama(renders=False, is_loaded=knows_window_from == "ollama")

    def answer(_):
        server.is_loaded = True
        return [Text("Done."), Usage(input=read)]

    if knows_window_from == "the settings":
        outcome = ask(None, *after(words(900)), answer=answer, limits="context_window = 1000")
    else:
        outcome = ask(server, *after(words(900)), answer=answer)

    assert (outcome.error, outcome.result.status) == (("context_length_exceeded", 400) if is_cut else (None, 200))


def test_a_reply_that_pushed_the_prompt_out_of_the_window_does_not_end_well():
    outcome = ask(ScriptedOllama(), *after(words(900)), answer=[Text("Done."), Usage(input=905, output=200)])

    assert outcome.error == "context_length_exceeded"
    assert outcome.result.status == 200, "a prompt that fits is not held back"


def test_an_image_that_filled_the_window_is_caught_before_the_client_has_a_word():
    look = user([spelling.image("chat"), spelling.text("chat", "What is this?")])

    outcome = ask(ScriptedOllama(), look, answer=[Text("A cat."), Usage(input=1000)])

    assert (outcome.error, outcome.result.status) == ("window_too_small", 400)


def test_a_few_words_and_a_cloud_model_are_not_measured():
    local, remote = ScriptedOllama(), ScriptedOllama(is_loaded=False, shown={"remote_host": "https://cloud.test"})

    assert ask(local, user("Hello.")).reply.text == ask(remote, user(words(2000))).reply.text == "Done."
    assert (local.asked, remote.asked) == ([], ["/api/ps", "/api/show"])


def test_a_history_that_is_too_long_to_compact_at_once_is_summarised_in_pieces():
    history = [message for _ in range(4) for message in after(words(400))]
    body = spelling.request("responses", history)

    outcome = send(
        "responses", body, "ollama", *[Text("Tides.")] * 4, server=ScriptedOllama(), path="/v1/responses/compact"
    )

    assert outcome.error is None
    assert sum(str(asked).count("tide") for asked in outcome.asked) == 1600
