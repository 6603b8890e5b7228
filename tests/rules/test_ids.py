"""Call ids fit each side's limits, stay paired, and stay unique in the conversation."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.exchange import spelling
from tests.exchange.driver import Conversation, every_client, every_pair, every_translation, send, streamed_and_json
from tests.exchange.spelling import request
from tests.support import requests
from tests.support.bridge import PROFILES
from tests.support.script import Call


def answered(body):
    """Each call's number, with the text of the result that its id leads to."""
    results = requests.results(body)
    return [(call.arguments["number"], results[call.id]) for call in requests.calls(body)]


def sent_with_ids(client, profile, *turns):
    history, number = [spelling.user("Hi.")], 0
    for ids in turns:
        made = [Call("read", {"number": (number := number + 1)}, call_id) for call_id in ids]
        history += spelling.calls(client, *made)
        history += spelling.results(client, *((call, str(call.arguments["number"])) for call in made))
    sent = send(client, request(client, history, tools=["read"]), profile).sent
    assert answered(sent) == [(n, str(n)) for n in range(1, number + 1)]
    return [call.id for call in requests.calls(sent)]


@every_client
@pytest.mark.parametrize("profile", ["responses", "chatgpt", "chat", "mistral"])
def test_a_call_id_too_long_is_shortened_alike_on_call_and_result_and_every_time(client, profile):
    ids = ["x" * 64 + "a", "x" * 64 + "b"]

    assert sent_with_ids(client, profile, ids) == sent_with_ids(client, profile, ids) != ids


@every_pair
def test_a_call_id_that_fits_is_never_changed(client, upstream):
    assert sent_with_ids(client, upstream, ["toolu_01A-b", "x" * 40]) == ["toolu_01A-b", "x" * 40]


@every_client
def test_call_id_characters_that_anthropic_rejects_are_replaced_in_the_history(client):
    assert sent_with_ids(client, "anthropic", ["Edit:0", "Edit.0", "Edit_0"])[2] == "Edit_0"


@every_client
def test_kimi_gets_its_own_form_of_id_back(client):
    assert sent_with_ids(client, "kimi", ["a", "b"], ["c"]) == [f"functions.read:{n}" for n in range(3)]


@every_translation
@streamed_and_json
def test_call_id_characters_from_the_upstream_never_reach_the_client(client, upstream, stream):
    made = [Call("read", id="Edit:0"), Call("read", id="x" * 100), Call("read", id="")]

    reply = send(client, request(client, tools=["read"], stream=stream), upstream, made).reply

    assert len({call.id for call in reply.calls}) == 3
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call.id) for call in reply.calls)


@every_pair
@streamed_and_json
@pytest.mark.parametrize("call_id", ["Bash:0", "call_0"])
def test_a_call_id_reused_by_the_upstream_is_unique_for_the_client(client, upstream, stream, call_id):
    conversation = Conversation(client, tools=["read"], stream=stream)

    turns = [conversation.turn(upstream, [Call("read", id=call_id), Call("read", id=call_id)]) for _ in range(3)]

    assert len({call.id for turn in turns for call in turn.reply.calls}) == 6


IDS = st.one_of(st.sampled_from(["call_0", "Bash:0", "abcdefghi", "x" * 65]), st.text(min_size=1, max_size=70))


@every_client
@given(profile=st.sampled_from(PROFILES), turns=st.lists(st.lists(IDS, min_size=1, max_size=3), min_size=2, max_size=4))
def test_any_ids_stay_paired_and_a_later_turn_changes_no_earlier_one(client, profile, turns):
    earlier = sent_with_ids(client, profile, *turns[:-1])

    assert sent_with_ids(client, profile, *turns)[: len(earlier)] == earlier
