"""The parts of the views that explain a turn, from reports alone."""

import json

import pytest
from mitmproxy.test import tflow

from tests import offline
from tests.exchange import spelling
from tests.support import wire
from tests.support.samples import CAPTURES, capture
from toolbridge.exchange.outgoing import prepare
from toolbridge.exchange.report import Report
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.protocols import PROTOCOLS
from toolbridge.proxy import labels
from toolbridge.proxy.views import cache, sides, tools
from toolbridge.proxy.views.bodies import Body, read_body
from toolbridge.proxy.views.summary import summary
from toolbridge.proxy.views.text import shorten
from toolbridge.proxy.views.timings import timings
from toolbridge.rules.plan import Situation

READ, GREP = ({"name": name, "description": name, "input_schema": {"type": "object"}} for name in ("Read", "Grep"))


def translated(body, protocol, client="messages", table=""):
    attempt = Attempt(offline.router(offline.settings(protocol, table)).find("any").targets[0], key=None)
    return prepare(Body(PROTOCOLS[client], body).as_request(), attempt, Situation())


def turn(protocol, *texts, target="up/model", **fields):
    """The report of one turn. Its last message has a cache marker, as Claude Code's does."""
    messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
    messages[-1]["content"] = [{"type": "text", "text": texts[-1], "cache_control": {"type": "ephemeral"}}]
    body = {"model": "m", "max_tokens": 99, "system": "It is Monday.", "messages": messages, "tools": [READ, GREP]}
    sent = json.dumps(translated(body | fields, protocol).body)
    call = {"target": target, "protocol": protocol, "status": 200, "body": sent}
    return {"upstream": target, "usage": None, "calls": [call]}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({}, "it begins with all of the previous request"),
        ({"tools": [READ, GREP, READ | {"name": "Edit"}]}, "the tool Edit was added"),
        ({"tools": [READ]}, "the tool Grep was removed"),
        ({"tools": [GREP, READ]}, "the tools changed their order"),
        ({"tools": [READ, GREP | {"description": "Find"}]}, "the tool Grep changed, Grep, Find"),
        ({"system": "It is Tuesday."}, "the system prompt changed, It is Monday., It is Tuesday."),
        ({"tool_choice": {"type": "any"}}, "the tool choice changed"),
        ({"target": "other/model"}, "the model changed, up/model, other/model"),
    ],
)
def test_the_first_change_since_the_conversations_last_request_is_named(protocol, change, named):
    earlier = [turn(protocol, "Name this chat.", tools=[]), turn(protocol, "Tides?")]

    found = cache.explain(turn(protocol, "Tides?", "Six.", "And low?", **change), earlier)

    assert ", ".join(found.values()).startswith(named)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_rewritten_turn_is_quoted_where_it_differs(protocol):
    before = turn(protocol, "Tides?", "x" * 999 + "Six.", "And low?")

    found = cache.explain(turn(protocol, "Tides?", "x" * 999 + "Noon.", "And low?"), [before])

    was, now = (f"…{'x' * 20}{time}" for time in ("Six.", "Noon."))
    assert found == {"first change": "turn 2 of 3 (assistant) changed", "was": was, "now": now}


def test_a_request_that_was_turned_away_is_not_the_previous_one():
    busy = turn("chat", "Tides?", target="other/model")
    busy["calls"][0]["status"] = 503

    found = cache.explain(turn("chat", "Tides?", "Six.", "And low?"), [busy, turn("chat", "Tides?")])

    assert list(found) == ["no change"]


def test_a_sub_agent_that_begins_with_the_same_message_is_not_taken_for_the_conversation():
    def codex(*texts):
        body = {"model": "m", "input": [{"role": "user", "content": text} for text in texts]}
        if len(texts) > 2:
            body["input"].insert(2, {"role": "assistant", "content": "Six."})
        call = {"target": "up/model", "protocol": "responses", "status": 200, "body": json.dumps(body)}
        return {"upstream": "up/model", "usage": None, "calls": [call]}

    earlier = [codex("<environment>", "Find the moon."), codex("<environment>", "Tides?")]

    assert list(cache.explain(codex("<environment>", "Tides?", "And low?"), earlier)) == ["no change"]


@pytest.mark.parametrize(("cached", "named"), [(0, "first change"), (900, "no change")])
def test_a_billing_line_that_a_peer_was_sent_is_named_if_nothing_was_cached(cached, named):
    before, after = (turn("messages", "Tides?", system=f"x-anthropic-billing-header: {n}\nBe brief.") for n in "12")

    found = cache.explain(after | {"usage": {"cached": cached}}, [before])

    assert named in found


def test_another_conversation_is_not_compared():
    assert cache.explain(turn("chat", "Tides?"), [turn("chat", "Name this chat.")]) is None


@pytest.mark.parametrize("protocol", wire.PROTOCOLS)
@pytest.mark.parametrize("name", [name for name in CAPTURES if "alpha" not in name and "search-" not in name])
def test_each_function_that_a_real_client_sends_upstream_has_its_counterpart(name, protocol):
    client = "messages" if name.startswith("claude") else "responses"
    outgoing = translated(capture(name), protocol, client, 'tool_aliases = { Read = "read_file" }')
    renamed = {str(tool): str(on_wire) for tool, on_wire in outgoing.plan.names.changed.items()}
    asked, sent = Body(PROTOCOLS[client], capture(name)), Body(PROTOCOLS[protocol], outgoing.body)

    pairs = tools.paired(asked.as_request(), sent.as_request(), renamed)

    assert [right for left, right in pairs if "note" in left] == []


def test_tools_are_paired_by_name_and_not_by_place():
    search = spelling.web_search("messages")
    asked = Body(PROTOCOLS["messages"], {"model": "m", "messages": [], "tools": [READ, GREP, search]})
    sent = Body(PROTOCOLS["messages"], {"model": "m", "messages": [], "tools": [search, READ | {"name": "cat"}]})

    pairs = tools.paired(asked.as_request(), sent.as_request(), {"Read": "cat"})

    expected = [("tool Read", "tool cat"), ("tool Grep", "note"), ("tool web_search", "tool web_search")]
    assert [(*left, *right) for left, right in pairs] == expected


TIMED = {"sent_at": 1, "head_at": 1.2, "first_token_at": 1.5, "last_byte_at": 3.5, "ended_at": 3.5}
TIMED |= {"output_tokens": 100, "reused": False, "stale": False, "connect_seconds": 0.04}


@pytest.mark.parametrize(
    ("change", "now", "shown"),
    [
        ({}, None, "new connection in 40 ms, first token after 500 ms, 50 tokens/s, 2.5 s in all"),
        ({"reused": True, "first_token_at": 3.5}, None, "reused connection, first token after 2.5 s, 40 tokens/s over"),
        ({"ended_at": None}, 9, "first token after 500 ms, 8.0 s so far, last byte 5.5 s ago"),
        (dict.fromkeys(TIMED) | {"sent_at": 1}, 9, "has waited 8.0 s"),
    ],
)
def test_a_calls_timings_are_put_in_words(change, now, shown):
    assert shown in ", ".join(timings(TIMED | change, now))


def test_the_summary_tells_all_that_the_bridge_did():
    report = Report(
        "messages",
        passed_over=["a/first failed"],
        failed_attempts=[{"target": "a/first", "key": "KEY_B", "message": "No effort.", "adjustment": {"efforts": []}}],
        learned={"a/first": {"images": False}},
        resting={"a/tired": 20.0},
        media={"described": 2},
        mends=[{"kind": "arguments", "tool": "ls", "before": "{a: 1}", "after": '{"a": 1}'}],
        searched=[{"target": "searxng", "query": "tides", "results": 3, "error": None}],
        pages=[{"url": "https://example.com/tides", "error": None}],
    )

    told = str(summary(tflow.tflow(), report.saved(str), {}))

    facts = [
        "a/first failed",
        "a/first with KEY_B: No effort.",
        '{"efforts":[]}',
        "'images': False",
        "a/tired, for 20 s",
    ]
    facts += ["2 described", "{a: 1}", '{"a": 1}', '"tides" on searxng: 3 results', "https://example.com/tides: opened"]
    assert [fact for fact in facts if fact not in told] == []


@pytest.mark.parametrize(
    ("facts", "label"),
    [
        ({"passed_over": ["a/first failed"]}, "up/model · fallback"),
        ({"resting": {"a/first": 20}}, "up/model · fallback"),
        ({"failed_attempts": [{"adjustment": {"efforts": []}}], "mends": [{}]}, "up/model · adjusted · mended"),
        ({"error": "bad", "message": "toolbridge: a\r\nb\x1b\u202e"}, r"failed bad: a b\x1b\u202e · up/model"),
        ({"error": "bad", "message": "x" * 999}, f"failed bad: {'x' * 80}… · up/model"),
    ],
)
def test_a_label_is_one_short_line_that_tells_what_the_client_cannot_see(facts, label):
    flow = tflow.tflow()

    labels.label(flow, Report("messages", upstream="up/model", **facts).saved(str))

    assert flow.comment == label


def test_a_large_web_page_shows_its_start_and_its_end():
    page = read_body(b"<title>Tides</title>" + b"<p>tide</p>" * 100_000 + b"<p>Six.</p>", None)

    shown = "".join(sides.replies([sides.Side("Call 2", page)], 73, is_running=False))

    assert "<title>Tides</title>" in shown
    assert "Six." in shown
    assert len(shown) < 3000


@pytest.mark.parametrize("text", ["https://example.com/" + "a1B2" * 60, "/src" + "/some_folder" * 20])
def test_a_long_url_or_path_is_not_taken_for_base64(text):
    assert shorten(text, 500) == text


def test_a_long_text_keeps_its_end_and_loses_its_base64():
    shown = shorten(f"tb1.{'QUJD' * 99} {'tide ' * 999}When is it?", 500)

    assert shown.startswith(f"tb1.{'QUJD' * 6}… (396 characters) tide")
    assert shown.endswith("tide When is it?")
