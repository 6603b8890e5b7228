"""A Responses upstream says its text up to four times. The client gets it once, with its citations."""

import pytest

from tests.protocols.frames.responses import (
    CREATED,
    added,
    annotated,
    at,
    call,
    delta,
    done,
    ended,
    event,
    message,
    note,
    part,
    reasoning,
    text_done,
)
from tests.protocols.hearing import hear, next_turn
from tests.support.wire import PROTOCOLS

UPSTREAM = "responses"
TIDES, MOON = "https://harbour.example/tides", "https://moon.example/"
MARKER = "\ue200cite\ue202turn0search1\ue201"
SECOND = at("msg_2", 1, 0)


@pytest.fixture(params=["messages", "chat"])
def client(request):
    return request.param


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([done(message("Six.")), ended()], id="item"),
        pytest.param([text_done("Six."), ended()], id="text"),
        pytest.param([event("content_part.done", part=part("Six.")), ended()], id="part"),
        pytest.param([ended(message("Six."))], id="final response"),
    ],
)
def test_text_that_was_never_streamed_is_taken_from_a_snapshot(heard, frames):
    assert heard(CREATED, *frames).text == "Six."


@pytest.mark.parametrize("client", PROTOCOLS)
@pytest.mark.parametrize("output", [{"output": []}, {"output": None}, {}], ids=["empty", "null", "absent"])
def test_an_empty_final_output_is_rebuilt_from_the_finished_items(heard, client, output):
    final = {"type": "response.completed", "response": {"id": "resp_1", "status": "completed", **output}}
    reply = heard(CREATED, done(message("Six.")), done(call("tide", "{}"), 1), final)
    assert (reply.text, reply.called) == ("Six.", [("tide", {})])
    if client == "responses" and reply.result.events:
        assert len(reply.result.events[-1]["response"]["output"]) == 2


@pytest.mark.parametrize(
    ("snapshot", "expected"),
    [("High tide", "High tide"), ("High tide at six", "High tide at six"), ("High", "High tide"), ("Low", "High tide")],
    ids=["repeats", "extends", "is shorter", "contradicts"],
)
@pytest.mark.parametrize("place", range(4), ids=["text", "part", "item", "final response"])
def test_a_snapshot_adds_only_its_new_suffix_to_the_deltas(heard, place, snapshot, expected):
    item = message(snapshot)
    snapshots = [text_done(snapshot), event("content_part.done", part=part(snapshot)), done(item), ended(item)]
    assert heard(CREATED, delta("High "), delta("tide"), *snapshots[place:]).text == expected


def test_identical_deltas_are_all_kept(heard):
    assert heard(CREATED, delta("ha"), delta("ha"), ended(message("haha"))).text == "haha"


def test_equal_text_in_two_items_is_kept_twice(heard):
    items = message("Six."), message("Six.", id="msg_2")
    assert heard(CREATED, delta("Six."), done(items[0]), done(items[1], 1), ended(*items)).text == "Six.Six."


KEYS = {"id": at("msg_1"), "index": at(index=0), "both": at("msg_1", 0), "neither": at()}


@pytest.mark.parametrize("second", KEYS)
@pytest.mark.parametrize("first", KEYS)
def test_deltas_make_one_text_however_they_are_keyed(heard, first, second):
    item = message("High tide.")
    reply = heard(CREATED, delta("High ", KEYS[first]), delta("tide.", KEYS[second]), done(item), ended(item))
    assert reply.text == "High tide."
    assert len(reply.kinds) <= 1


def test_a_delta_with_one_items_id_and_anothers_index_corrupts_neither(heard):
    items = message("One, more. "), message("Two.", id="msg_2")
    opening = [added(message()), added(message(id="msg_2"), 1), delta("One,"), delta("Two.", SECOND)]
    assert heard(CREATED, *opening, delta(" more. ", at("msg_1", 1, 0)), ended(*items)).text == "One, more. Two."


def test_items_whose_ids_change_in_every_event_are_followed_by_their_index(heard):
    frames = [added(message(id="a")), delta("High ", at("b", 0, 0)), delta("tide.", at("c", 0, 0))]
    frames += [text_done("High tide.", at("d", 0, 0)), done(message("High tide.", id="e"))]
    assert heard(CREATED, *frames, ended(message("High tide.", id="f"))).text == "High tide."


def test_unkeyed_text_after_a_closed_part_is_a_new_part_with_its_own_annotations(heard):
    first = [delta("Tides. ", {}), annotated(note(TIDES, 0, 5), {}), text_done("Tides. ", {})]
    second = [delta("Moon.", {}), annotated(note(MOON, 0, 4), {}), text_done("Moon.", {})]
    reply = heard(CREATED, *first, *second, ended())
    assert (reply.text, reply.citations) == ("Tides. Moon.", [(TIDES, "A page", "Tides"), (MOON, "A page", "Moon")])


@pytest.mark.parametrize("keys", [(at("msg_1", 0, 0), at("msg_1", 0, 1)), (at("msg_1", 0, 0), SECOND), ({}, {})])
def test_a_late_done_of_the_previous_part_is_ignored(heard, keys):
    first, second = keys
    late = event("content_part.done", first, part=part("One. "))
    frames = [delta("One. ", first), text_done("One. ", first), delta("Tw", second), late, delta("o.", second)]
    assert heard(CREATED, *frames, text_done("Two.", second), ended()).text == "One. Two."


def test_a_done_without_text_still_closes_its_part(heard):
    frames = [delta("One. ", {}), event("output_text.done", {}), delta("Two.", {}), annotated(note(MOON, 0, 3), {})]
    assert heard(CREATED, *frames, ended()).citations == [(MOON, "A page", "Two")]


def test_several_plain_parts_of_a_message_are_one_text_block(stream):
    frames = [CREATED, delta("One. "), delta("Two.", at("msg_1", 0, 1)), ended(message("One. ", "Two."))]
    assert hear("messages", UPSTREAM, frames, stream=stream).whole["content"] == [{"type": "text", "text": "One. Two."}]


def test_a_delta_with_no_created_event_still_begins_the_reply(heard):
    reply = heard(delta("Six."), ended())
    assert (reply.text, reply.stop) == ("Six.", "end")


def test_unknown_events_items_and_parts_are_dropped_in_translation(heard):
    item, mixed = {"type": "hologram", "id": "h_1"}, message({"type": "hologram_part", "shape": "cube"}, "Six.")
    reply = heard(CREATED, added(item), event("hologram.delta", delta="x"), done(item), ended(item, mixed))
    assert (reply.text, reply.stop) == ("Six.", "end")


# Citations

CITED = message(part("High tide.", note(TIDES, 5, 9)))


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([annotated(note(TIDES, 5, 9)), done(CITED), ended(CITED)], id="everywhere"),
        pytest.param([event("content_part.done", part=CITED["content"][0]), ended()], id="only in the part"),
        pytest.param([done(CITED), ended()], id="only in the item"),
        pytest.param([done(message("High tide.")), ended(CITED)], id="only in the final response"),
        pytest.param([annotated(note(TIDES, 5, 9)), ended(message("High tide."))], id="missing from the snapshot"),
    ],
)
def test_a_citation_is_given_once_wherever_it_was_said(heard, frames):
    assert heard(CREATED, delta("High tide."), *frames).citations == [(TIDES, "A page", "tide")]


def test_a_late_citation_for_text_before_a_call_is_kept(heard):
    tide = call("tide", "{}")
    reply = heard(CREATED, delta("High tide."), done(message("High tide.")), done(tide, 1), ended(CITED, tide))
    assert (reply.text, reply.cited_urls, reply.called) == ("High tide.", [TIDES], [("tide", {})])


def test_a_later_snapshot_adds_text_and_a_citation_whose_offsets_count_the_whole_part(heard):
    longer = message(part("High tide. Full moon.", note(TIDES, 5, 9), note(MOON, 16, 20)))
    reply = heard(CREATED, delta("High tide."), done(CITED), ended(longer))
    assert reply.text == "High tide. Full moon."
    assert reply.citations == [(TIDES, "A page", "tide"), (MOON, "A page", "moon")]


def test_citation_offsets_count_code_points_within_their_own_part(heard):
    item = message("🌊🌊 ", part("𝒶 moon", note(MOON, 2, 6)))  # noqa: RUF001
    assert heard(CREATED, ended(message("Earlier. ", id="msg_0"), item)).citations == [(MOON, "A page", "moon")]


@pytest.mark.parametrize("span", [(None, None), (9, 5), (-3, 2), ("0", "4"), (50, 60)], ids=str)
def test_a_citation_without_a_usable_range_keeps_its_source(heard, span):
    reply = heard(CREATED, delta("High tide."), annotated(note(TIDES, *span)), ended())
    assert reply.citations == [(TIDES, "A page", "")]


@pytest.mark.parametrize("url", ["javascript:alert(1)", "file:///etc/hosts", "", None])
def test_only_web_addresses_are_cited(heard, url):
    reply = heard(CREATED, delta("High tide."), annotated(note(url, 0, 4)), ended())
    assert (reply.text, reply.citations) == ("High tide.", [])


# Citation markers


@pytest.mark.parametrize("client", PROTOCOLS)
def test_citation_markers_are_stripped_wherever_the_deltas_cut_them(heard, client):
    text = f"Six{MARKER} o'clock{MARKER}."
    for cut in range(1, len(text)):
        frames = [delta(text[:cut]), delta(text[cut:]), text_done(text), event("content_part.done", part=part(text))]
        reply = heard(CREATED, added(message()), *frames, done(message(text)), ended(message(text)))
        assert reply.text == "Six o'clock."
        assert "turn0" not in reply.result.body.decode()


@pytest.mark.parametrize("client", PROTOCOLS)
def test_an_unclosed_citation_marker_is_released_at_the_end(heard, client):
    text = "Six \ue200and no more"
    reply = heard(CREATED, delta(text), text_done(text), done(message(text)), ended())
    assert reply.text == text
    if client == "responses" and reply.result.events:
        assert "".join(event.get("delta", "") for event in reply.result.events) == text


@pytest.mark.parametrize("client", PROTOCOLS)
def test_a_citation_stays_on_its_words_when_a_marker_before_them_is_stripped(heard, client):
    text = f"Six{MARKER}, full moon."
    moon = note(MOON, text.index("moon"), len(text) - 1)
    item = message(part(text, moon))
    reply = heard(CREATED, delta(text), annotated(moon), text_done(text), done(item), ended(item))
    assert reply.citations == [(MOON, "A page", "moon")]
    streamed = [event["annotation"] for event in reply.result.events if "annotation" in event]
    assert all(reply.text[each["start_index"] : each["end_index"]] == "moon" for each in streamed)


# Reasoning


def replayed(client, reply):
    """The reasoning items that the upstream gets back on the next turn."""
    [sent] = hear(client, UPSTREAM, [ended(message("Six."))], body=next_turn(client, reply)).result.sent
    return [item for item in sent.json["input"] if item.get("type") == "reasoning"]


def test_the_signature_is_the_last_delta_before_a_thinking_block_stops():
    thought = event("reasoning_summary_text.delta", at("rs_1", 0), summary_index=0, delta="Hm.")
    frames = [CREATED, thought, done(reasoning("Hm.", encrypted_content="sealed")), ended(message("Six."))]
    events = hear("messages", UPSTREAM, frames).result.events
    kinds = [event.get("delta", {}).get("type", event["type"]) for event in events]
    assert kinds[1:5] == ["content_block_start", "thinking_delta", "signature_delta", "content_block_stop"]


@pytest.mark.parametrize("streamed", [True, False], ids=["deltas", "no deltas"])
@pytest.mark.parametrize("summaries", [[], ["One."], ["One.", "Two."]], ids=len)
def test_a_reasoning_item_is_one_signed_block_with_any_number_of_summaries(heard, summaries, streamed):
    deltas = [
        event("reasoning_summary_text.delta", at("rs_1", 0), summary_index=number, delta=text)
        for number, text in enumerate(summaries * streamed)
    ]
    item = reasoning(*summaries, encrypted_content="sealed")
    reply = heard(CREATED, added(reasoning()), *deltas, done(item), ended(item, message("Six.")))
    assert (reply.reasoning, len(reply.signatures), reply.text) == ("\n\n".join(summaries), 1, "Six.")


@pytest.mark.parametrize(
    ("at_added", "at_done", "at_end", "kept"),
    [("partial", "whole", "other", "whole"), ("early", None, None, "early"), (None, None, "late", "late")],
)
def test_encrypted_reasoning_is_taken_from_done_and_else_from_where_it_was(
    heard, client, at_added, at_done, at_end, kept
):
    first, second, third = (reasoning("Hm.", encrypted_content=each) for each in (at_added, at_done, at_end))
    reply = heard(CREATED, added(first), *[done(second)] * (kept != "late"), ended(third, message("Six.")))
    assert [item["encrypted_content"] for item in replayed(client, reply)] == [kept]


def test_keyless_legacy_reasoning_is_one_block_that_closes_before_the_text(heard):
    thoughts = [event("reasoning.delta", {}, delta=text) for text in ("Let me ", "see.")]
    reply = heard(CREATED, *thoughts, delta("Six.", {}), ended())
    assert (reply.reasoning, reply.text) == ("Let me see.", "Six.")
    assert reply.kinds in ([], ["thinking", "text"])
