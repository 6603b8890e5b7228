"""What is learned from a rejection, for whom and for how long, and what is never given up for it."""

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.spelling import request, user
from tests.learning.asking import Running, rejecting
from tests.support import requests
from tests.support.script import Call, Search, Source, Text
from toolbridge.exchange.memory import Store, Subject
from toolbridge.exchange.retrying import learning
from toolbridge.model.limits import LEARNED_SECONDS, MAX_RETRIES

OK = Text("Done.")
LARGE = request("messages", max_tokens=128000)
TOO_LARGE = rejecting("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")


def limits(result):
    return [sent.json["max_tokens"] for sent in result.sent]


def sharing_a_window(window):
    """vLLM, with a token for every three characters. It tells only that the prompt is too long by at least one."""

    def answer(sent):
        prompt, output = len(requests.text(sent.json)) // 3, sent.json["max_tokens"]
        if prompt + output <= window:
            return OK
        counts = f"{output} output tokens and your prompt contains at least {max(window - output, 0) + 1} input tokens"
        return rejecting(f"This model's maximum context length is {window} tokens. However, you requested {counts}")(
            sent
        )

    return answer


def test_the_logged_setting_can_be_pasted_and_is_logged_once(caplog):
    caplog.set_level("WARNING", learning.__name__)  # which a test of `check --live` may have silenced
    settings = offline.settings("chat").replace("upstream-model", "org/model[1m]")
    bridge = Running(settings)
    bridge.ask(TOO_LARGE, OK, body=LARGE)
    bridge.ask(OK, body=LARGE)

    [message] = caplog.messages
    assert message.endswith(*bridge.memory.learned_settings(now=0))
    line = message.partition("under [upstreams.main]: ")[2]
    pasted = Running(settings.replace("[[routes]]", f"{line}\n[[routes]]"))
    assert limits(pasted.ask(OK, body=LARGE)) == [8192]


def test_a_lesson_is_forgotten_after_its_time():
    bridge = Running(offline.settings("chat"))
    bridge.ask(TOO_LARGE, OK, body=LARGE)
    assert limits(bridge.ask(OK, body=LARGE, now=LEARNED_SECONDS - 1)) == [8192]
    assert limits(bridge.ask(OK, body=LARGE, now=LEARNED_SECONDS)) == [128000]


@pytest.mark.parametrize(("old", "new"), [("KEY_A", "KEY_B"), ("upstream-model", "other"), ("main.test", "new.test")])
def test_a_lesson_holds_for_one_key_model_and_address(old, new):
    bridge = Running(offline.settings("chat", 'api_key_env = "KEY_A"'))
    bridge.ask(TOO_LARGE, OK, body=LARGE)
    other = Running(bridge.settings.replace(old, new), bridge.memory)
    assert limits(other.ask(OK, body=LARGE)) == [128000]


def test_an_adjustment_that_did_not_help_is_not_remembered():
    bridge = Running(offline.settings("chat"))
    assert bridge.ask(TOO_LARGE, rejecting("Still wrong."), body=LARGE).status == 424
    assert bridge.memory.learned_settings(now=0) == []


@pytest.mark.parametrize("place", ["table", "route"])
def test_the_users_setting_wins_and_the_error_names_the_one_to_try(place):
    result = Running(offline.settings("chat", **{place: "max_output_tokens = 20000"})).ask(TOO_LARGE, body=LARGE)
    message = result.json["error"]["message"]
    assert "the valid range of max_tokens is [1, 8192]" in message
    assert "max_output_tokens = 8192" in message


def test_the_layers_are_the_user_then_the_learned_then_the_discovered_then_the_built_in():
    bridge = Running(offline.settings("groq", "max_stop_sequences = 1"))
    [target] = offline.router(bridge.settings).find("any").targets
    memory, subject = bridge.memory, Subject.of(target)
    memory.discovered.put(subject, {"max_stop_sequences": 3, "context_window": 3, "max_output_tokens": 3}, now=0)
    memory.learned.put(subject, {"max_stop_sequences": 2, "context_window": 2}, now=0)

    found = memory.informed(target, None, now=0).profile.limits
    assert (found.max_stop_sequences, found.context_window, found.max_output_tokens) == (1, 2, 3)


def test_a_full_store_forgets_what_was_used_longest_ago():
    store = Store(most=2, lifetime=10)
    store.put("a", 1, now=0)
    store.put("b", 2, now=0)
    store.get("a", now=0)
    store.put("c", 3, now=0)
    assert store.items(now=0) == [("a", 1), ("c", 3)]


def test_a_server_that_is_never_content_ends_the_request_within_the_budget():
    def never_content(sent):
        return rejecting(f"This model supports at most {sent.json['max_tokens'] - 1} completion tokens")(sent)

    result = Running(offline.settings("chat")).ask(*[never_content] * 20, body=LARGE)
    assert (result.status, len(result.sent)) == (424, 1 + MAX_RETRIES)


@pytest.mark.parametrize(
    "message",
    [
        "No endpoints found that support image input",
        "Unexpected reasoning effort high",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "Unrecognized request argument supplied: messages",
        "Unrecognized request argument supplied: store",
        "Unrecognized request argument supplied: tools",
        f"This model supports at most {'9' * 3000} completion tokens",
    ],
    ids=lambda message: message[:50],
)
def test_words_that_do_not_fit_the_request_or_name_a_restriction_change_nothing(message):
    body = request("chat", tools=["read"], store=False, max_tokens=100)
    result = Running(offline.settings("chat")).ask(rejecting(message), client="chat", body=body)
    assert (result.status, result.json["error"]["message"]) == (400, message)


def test_a_restriction_that_is_no_longer_sent_is_enforced_by_the_bridge():
    rejection = rejecting("Unsupported parameter: 'stop' is not supported with this model.")
    body = request("chat", stop=["END"])
    result = Running(offline.settings("chat")).ask(rejection, Text("One END two"), client="chat", body=body)
    assert "stop" not in result.sent[1].json
    assert result.json["choices"][0]["message"]["content"] == "One "


def test_a_shared_window_is_learned_once_and_nearly_all_of_it_can_be_used():
    bridge, server = Running(offline.settings("chat")), sharing_a_window(131072)

    def turn(tokens):
        return bridge.ask(*[server] * 6, body=request("messages", user("abc" * tokens), max_tokens=128000))

    assert len(turn(4000).sent) == 2
    assert [len(turn(tokens).sent) for tokens in (10, 30_000, 60_000, 85_000)] == [1, 1, 1, 1]
    assert limits(turn(10)) == [128000]
    assert turn(128_000).status == 200
    assert turn(131_000).error == "context_length_exceeded"


def test_a_later_round_is_adjusted_without_losing_the_earlier_ones():
    body = request("responses", tools=["read", spelling.web_search("responses")], max_output_tokens=20000, stream=True)
    found = [Search("tides", [Source("https://tides.example/", "Tides")]), Text("At six.")]
    answers = [Call("web_search", {"query": "tides"}), found, TOO_LARGE, OK]

    result = Running(offline.settings("chat", search="responses")).ask(*answers, client="responses", body=body)

    assert (result.error, result.report.searches) == (None, 1)
    assert result.report.learned == {"main/upstream-model": {"max_output_tokens": 8192}}
    assert "At six." in requests.text(result.sent[-1].json)


def test_the_bridges_own_search_learns_too():
    body = request("responses", tools=["read", spelling.web_search("responses")])
    found = [Search("tides", [Source("https://tides.example/", "Tides")]), Text("At six.")]
    unforced = rejecting('tool_choice: type "tool" and "any" are not supported for this model.')
    answers = [Call("web_search", {"query": "tides"}), unforced, found, OK]

    result = Running(offline.settings("chat", search="messages")).ask(*answers, client="responses", body=body)

    assert result.report.learned == {"finder/search-model": {"forced_choice": False}}


def test_an_idempotency_key_goes_only_with_the_first_body():
    result = Running(offline.settings("messages")).ask(TOO_LARGE, OK, body=LARGE, headers={"idempotency-key": "one"})
    assert [sent.headers.get("idempotency-key") for sent in result.sent] == ["one", None]


@pytest.mark.parametrize(
    ("path", "protocol"), [("/v1", "chat"), ("/v1/responses", "responses"), ("/api/anthropic/v1", "messages")]
)
def test_a_table_with_only_an_address_speaks_the_protocol_that_the_address_suggests(path, protocol):
    settings = f'[upstreams.lab]\nbase_url = "http://lab.test{path}"\n[[routes]]\nto = "lab/model"'
    assert Running(settings).ask(OK).sent[0].protocol == protocol
