"""Hosted searches from a Responses upstream, as a Messages client gets them."""

import pytest

from tests.protocols.frames.responses import (
    CREATED,
    added,
    arguments,
    at,
    call,
    delta,
    done,
    ended,
    event,
    incomplete,
    message,
    note,
    part,
    response,
    search,
    searching,
)
from tests.protocols.hearing import hear
from tests.protocols.live import Live
from tests.support.dialects.reply import Found
from tests.support.upstream import Response

UPSTREAM = "responses"
TIDES, MOON = "https://harbour.example/tides", "https://moon.example/"
PAIR = ["server_tool_use", "web_search_tool_result"]
ONE, TWO = search("tides", TIDES), search("moon", MOON, number=2)
CLAUDE_CODE = {"tools": (), "headers": {"user-agent": "claude-cli/2.1.0"}}


@pytest.fixture
def heard(stream):
    def listen(*frames, search=True, to=UPSTREAM, **options):
        return hear("messages", to, [CREATED, *frames], stream=stream, search=search, **options)

    return listen


def citing(*urls):
    return message(part("Six.", *(note(url, 0, 3) for url in urls)))


def pages(reply):
    results = [block["content"] for block in reply.whole["content"] if block["type"] == PAIR[1]]
    return [(page["url"], page["title"]) for found in results for page in found]


def counted(reply):
    return reply.whole["usage"]["server_tool_use"]["web_search_requests"]


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([added(searching()), done(ONE), ended(ONE)], id="added with no action"),
        pytest.param([done(ONE), ended()], id="only in done"),
        pytest.param([ended(ONE)], id="only in the final response"),
        pytest.param([added(searching() | {"id": None}), done(ONE), ended(ONE)], id="id late"),
        pytest.param([added({"type": ONE["type"]}), done(ONE | {"id": None}), ended(ONE | {"id": None})], id="no id"),
        pytest.param([added(searching()), ended(ONE)], id="pending and then successful"),
        pytest.param([done(search("tides", status="searching")), ended(ONE)], id="done while pending"),
        pytest.param([done(search("tides", status="failed")), ended(ONE)], id="failed and then successful"),
        pytest.param([done(search("tides")), ended(ONE)], id="sources only in the final response"),
        pytest.param([done(ONE), ended(search("tides"))], id="sources missing from the final response"),
        pytest.param([done(search("tides", TIDES, TIDES)), ended()], id="a source twice"),
    ],
)
def test_a_search_is_one_pair_that_is_counted_once(heard, frames):
    reply = heard(*frames)
    assert (reply.kinds, reply.found, reply.stop) == (PAIR, [Found("tides", [TIDES])], "end")
    assert counted(reply) == 1


def test_one_id_twice_in_a_json_reply_is_one_pair_with_the_query(stream):
    empty = searching() | {"status": "completed", "action": {"type": "open_page"}}
    reply = hear("messages", UPSTREAM, Response(response(empty, ONE)), stream=stream, search=True)
    assert reply.found == [Found("tides", [TIDES])]


def test_a_search_text_and_a_call_keep_their_order(heard):
    items = [search("tides"), citing(TIDES), call("tide", "{}")]
    reply = heard(*(done(item, index) for index, item in enumerate(items)), ended(*items))
    assert (reply.kinds, reply.stop) == ([*PAIR, "text", "tool_use"], "calls")


def test_text_before_a_search_is_not_said_again_at_the_end(heard):
    before, after = message("Looking. "), message("Six.", id="msg_2")
    reply = heard(delta("Looking. "), done(before), done(search("tides"), 1), ended(before, search("tides"), after))
    assert (reply.kinds, reply.text) == (["text", *PAIR, "text"], "Looking. Six.")


def test_each_search_keeps_its_own_sources(heard):
    reply = heard(added(searching()), added(searching(2), 1), done(TWO, 1), done(ONE), ended(ONE, TWO, citing(TIDES)))
    assert (reply.found, counted(reply)) == ([Found("tides", [TIDES]), Found("moon", [MOON])], 2)


def test_with_no_sources_the_citations_go_to_the_last_search(heard):
    reply = heard(ended(search("tides"), search("moon", number=2), citing(TIDES, MOON)))
    assert reply.found == [Found("tides", []), Found("moon", [TIDES, MOON])]


@pytest.mark.parametrize("failed_first", [True, False])
def test_a_cited_page_that_a_failed_search_lists_goes_to_the_successful_one(heard, failed_first):
    items = [search("tides"), search("moon", TIDES, number=2, status="failed")][:: -1 if failed_first else 1]
    assert sorted(heard(ended(*items, citing(TIDES))).found) == [
        ("moon", [], "unavailable"),
        ("tides", [TIDES], None),
    ]


def test_claude_codes_results_get_titles_and_missing_sources_from_the_citations(heard):
    reply = heard(done(ONE), ended(ONE, citing(f"{TIDES}?utm_source=openai", MOON)), **CLAUDE_CODE)
    assert pages(reply) == [(TIDES, "A page"), (MOON, "A page")]


def test_a_source_with_no_title_is_called_by_its_address(heard):
    assert pages(heard(ended(ONE))) == [(TIDES, TIDES)]


@pytest.mark.parametrize("action", [{"type": "open_page"}, {"type": "find_in_page", "pattern": "high"}], ids=str)
def test_an_opened_page_is_listed_as_the_result(heard, action):
    reply = heard(ended(ONE | {"action": action | {"url": MOON}}))
    assert reply.found == [Found(None, [MOON])]
    assert reply.whole["content"][0]["input"]["url"] == MOON


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"status": "failed"}, "unavailable"),
        ({"status": "failed", "error": {"code": "rate_limit_exceeded"}}, "too_many_requests"),
        ({"error": {"message": "The query is too long."}}, "query_too_long"),
        ({"error": "request_too_large"}, "request_too_large"),
        ({"error": {"message": "Invalid input"}}, "invalid_tool_input"),
    ],
)
def test_a_failed_search_is_an_error_result_in_a_reply_that_ends_normally(heard, fields, code):
    reply = heard(done(ONE | fields), ended(ONE | fields, message("Sorry.")))
    assert (reply.found, reply.text, reply.stop) == ([Found("tides", [], code)], "Sorry.", "end")
    assert counted(reply) == 1


@pytest.mark.parametrize("output", [[], [searching()]], ids=["unlisted", "listed"])
def test_a_search_still_open_at_the_token_limit_is_unavailable(heard, output):
    reply = heard(added(searching()), incomplete(*output))
    assert (reply.found, reply.stop) == ([Found(None, [], "unavailable")], "length")


# What waits, and what does not


@pytest.mark.parametrize("before", [[], [done(ONE)]], ids=["search unused", "after a search with sources"])
def test_text_streams_as_it_arrives(before):
    live = Live("messages", UPSTREAM, search=True)
    live.feed(CREATED, *before, delta("Si", at("msg_1", 1, 0)))
    assert live.reply.text == "Si"


@pytest.mark.parametrize(
    ("item", "options"), [(search("tides"), {}), (ONE, CLAUDE_CODE)], ids=["no sources", "unwatched"]
)
def test_pings_fill_the_time_while_a_result_waits_for_the_citations(item, options):
    live = Live("messages", UPSTREAM, search=True, **options)
    live.feed(CREATED, done(item), delta("Six.", at("msg_1", 1, 0)))
    live.wait()
    assert [event["type"] for event in live.result.events] == ["message_start", "ping"]
    live.feed(ended(item, citing(TIDES)))
    assert (live.reply.kinds, live.reply.found) == ([*PAIR, "text"], [Found("tides", [TIDES])])


# The cut at max_uses


@pytest.fixture(params=["responses", "chatgpt"])
def limited(request, heard):
    forced = {"search": {"max_uses": 1}, "tool_choice": {"type": "tool", "name": "web_search"}}
    return lambda *frames: heard(*frames, delta("Never read.", at("msg_9", 9)), ended(), to=request.param, **forced)


@pytest.mark.parametrize("second", [added(searching(2), 1), done(TWO, 1)], ids=["added", "seen only as done"])
def test_a_search_past_the_limit_is_refused_and_the_upstream_is_cut_off(limited, second):
    reply = limited(done(ONE), second)
    assert [(found.urls, found.error) for found in reply.found] == [([TIDES], None), ([], "max_uses_exceeded")]
    assert (reply.text, reply.stop, counted(reply)) == ("", "end", 1)
    assert reply.result.sent[0].cancelled
    assert reply.usage.input > 0


def test_a_search_in_flight_at_the_cut_is_unavailable(limited):
    reply = limited(added(searching()), added(searching(2), 1))
    assert [found.error for found in reply.found] == ["unavailable", "max_uses_exceeded"]


@pytest.mark.parametrize(
    "unfinished",
    [
        pytest.param([added(call("tide"), 1), arguments('{"port":', at("fc_1", 1))], id="call"),
        pytest.param(
            [added({"type": "reasoning", "id": "rs_1"}, 1), event("reasoning_text.delta", at("rs_1", 1), delta="Hm")],
            id="thinking",
        ),
    ],
)
def test_a_cut_in_the_middle_of_another_block_is_an_error(limited, unfinished):
    reply = limited(done(ONE), *unfinished, added(searching(2), 2))
    assert (reply.result.error, reply.called, reply.stop) == ("stream_truncated", [], None)
    assert {"type": "content_block_stop", "index": 2} not in reply.result.events


def test_a_call_finished_before_the_cut_is_still_the_reason_to_stop(heard):
    reply = heard(done(ONE), done(call("tide", "{}"), 1), added(searching(2), 2), ended(), search={"max_uses": 1})
    assert (reply.called, reply.stop) == ([("tide", {})], "calls")


def test_text_finished_before_the_cut_is_kept(limited):
    reply = limited(done(ONE), delta("Six.", at("msg_1", 1, 0)), done(message("Six."), 1), added(searching(2), 2))
    assert (reply.text, reply.stop) == ("Six.", "end")
