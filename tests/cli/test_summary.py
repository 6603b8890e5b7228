"""What `run` says at its end, from the reports of the exchanges."""

import json

from toolbridge.cli.summary import summary
from toolbridge.exchange.outcome import outcome
from toolbridge.exchange.report import Report, UpstreamCall
from toolbridge.model.events import Usage


def ended(model="far/big", upstream="far/big", **facts):
    return outcome(Report("messages", model=model, upstream=upstream, **facts).saved(str))


def test_each_target_has_its_requests_tokens_cached_share_and_searches():
    outcomes = [
        ended(usage=Usage(input=1000, output=20), searches=1),
        ended("near/small", "near/small", usage=Usage(input=7, output=3), searches=1),
        ended(usage=Usage(input=3000, cached=1000, output=1200), searches=2),
    ]

    assert summary(outcomes) == [
        "far/big: 2 requests, 4,000 tokens in (25% cached), 1,220 out, 3 searches",
        "near/small: 1 request, 7 tokens in (0% cached), 3 out, 1 search",
    ]


def test_it_names_what_was_mended_withheld_or_failed_and_who_answered_for_another_name():
    mend = {"kind": "arguments", "tool": "Bash", "before": "{", "after": "{}"}
    outcomes = [
        ended("olama/smol", mends=[mend, mend], notices={"web_search": "withheld: no engine", "top_k": ""}),
        ended("big", error="upstream_error", message="It is loading."),
        ended("lost", None, error="no_route", message="toolbridge: no route matches."),
    ]

    assert "\n".join(summary(outcomes)).splitlines() == [
        "far/big: 2 requests",
        "  asked for as: olama/smol (1)",
        "  mended: arguments (2)",
        "  withheld: web_search (1)",
        "  failed: upstream_error (1)",
        "no upstream: 1 request",
        "  asked for as: lost (1)",
        "  failed: no_route (1)",
        "the last of 2 failures: no route matches.",
    ]


def test_a_peers_text_cannot_drive_the_terminal():
    lines = summary([ended("a\x1b[2J", "far/a\x1b[2J", error="upstream_error", message="b\x1b[2J\nc")])

    assert "\x1b" not in "".join(lines)
    assert lines[-1].endswith(r"b\x1b[2J\nc")


def test_an_outcome_holds_no_body_header_query_or_argument():
    call = UpstreamCall("far/big", "chat", "http://far.test/?key=private", {"x-own": "private"}, b"private")
    mend = {"kind": "arguments", "tool": "Bash", "before": "private", "after": "private"}

    line = json.dumps(ended(calls=[call], mends=[mend], searched=[{"query": "private"}]))

    assert "private" not in line
