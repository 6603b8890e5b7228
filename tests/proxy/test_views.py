"""The content views, as a real mitmweb serves them."""

import gzip
import json

import httpx2
import pytest

from tests.engines.services import claude_search
from tests.proxy.driving import BUSY, SAVED, SEARCHED, body, post, search_body
from tests.support import wire
from tests.support.model import calling
from tests.support.samples import CAPTURES, capture
from tests.support.script import Text
from tests.support.upstream import Close, Response
from toolbridge.proxy.views.content_views import WIDTH

ANSWER = "High tide is at six."


def sides(view):
    """The left and the right column, each as one line of words."""
    rows = [line.split(" │", 1) for line in view["text"].splitlines() if " │" in line]
    return [" ".join(" ".join(column).split()) for column in zip(*rows, strict=True)]


def summary(view):
    return " ".join(view["text"].partition("═")[0].split())


@pytest.mark.parametrize("stream", [True, False], ids=["stream", "json"])
@pytest.mark.parametrize("target", wire.PROTOCOLS)
@pytest.mark.parametrize("client", wire.PROTOCOLS)
def test_mitmweb_picks_a_view_with_both_sides_by_itself(web, upstream, client, target, stream):
    upstream.enqueue(Text(ANSWER))
    post(web, body(target, client=client, stream=stream), client)

    for message, words in (("request", "When is high tide?"), ("response", ANSWER)):
        view = web.view(message)
        assert view["view_name"] == "Toolbridge"
        assert view["text"].startswith(f"route: {client} {target} -> {target}/model\n")
        assert [words in side for side in sides(view)] == [True, True]


def test_the_summary_has_the_tokens_searches_names_and_notices(web, upstream):
    upstream.enqueue(SEARCHED)
    post(web, search_body())

    view = web.view("request")
    for fact in ("900 in (600 cached), 40 out", "searches: 1", "Read as read_file", "notices: - top_k"):
        assert fact in summary(view)
    client, sent = sides(view)
    assert "max_uses: 8" in client
    assert "max_tool_calls: 8" in sent


def test_the_events_of_both_sides_stand_beside_each_other(web, upstream):
    upstream.enqueue(Text(ANSWER))
    post(web, body("chat", stream=True))

    client, sent = (side.replace(" ", "") for side in sides(web.view("response", "toolbridge events")))
    assert 'content_block_delta{"index":0' in client
    assert '"object":"chat.completion.chunk"' in sent
    assert "[DONE]" in sent


def test_the_upstream_view_has_each_body_exactly_as_it_was_sent(web, upstream):
    events = wire.stream("responses", [Text(ANSWER)])
    upstream.enqueue(BUSY, Response(events))
    post(web, body("fallback", "tide " * 500, stream=True))

    sent, replies = (web.view(message, "toolbridge upstream")["text"] for message in ("request", "response"))
    assert [request.body.decode() in sent for request in upstream.requests] == [True, True]
    assert f"POST {upstream.base_url}/responses" in sent
    assert "HTTP 503" in replies
    assert b"".join(events).decode() in replies


def test_a_fallback_shows_the_call_that_failed_and_the_one_that_answered(web, upstream):
    upstream.enqueue(BUSY, Text(ANSWER))
    post(web, body("fallback"))

    view = web.view("response")
    for fact in ("call 1: chat/first (chat), HTTP 503", "call 2: responses/second (responses), HTTP 200"):
        assert fact in summary(view)
    assert ANSWER in sides(view)[1]
    assert "Too busy." in view["text"].partition("Call 1: chat/first sent")[2]


def test_each_round_of_a_search_that_the_bridge_runs_is_shown(web, upstream):
    upstream.enqueue(calling("web_search", {"query": "tides in Brest"}), SEARCHED, Text("At six, then."))
    post(web, search_body() | {"model": "searching"})

    for message, verb in (("request", "got"), ("response", "sent")):
        text = web.view(message)["text"]
        for call in ("Call 1: chat/model", "Call 2: responses/finder", "Call 3: chat/model"):
            assert f"{call} {verb}" in text


def test_a_count_of_tokens_says_what_it_is_and_is_not_taken_for_the_previous_turn(web, upstream):
    upstream.enqueue(Text(ANSWER), Response({"input_tokens": 7}), Text(ANSWER))
    post(web, body("messages", system="It is Monday."))
    httpx2.post(f"{web.url}/v1/messages/count_tokens", json=body("messages"))
    told = summary(web.view("request"))
    assert "asked for: a count of tokens" in told
    assert "cache" not in told

    post(web, body("messages", system="It is Tuesday."))
    web.set(view_filter="~b Tuesday").raise_for_status()

    assert "was: It is Monday. now: It is Tuesday." in summary(web.view("request"))


def test_a_compaction_at_the_usual_path_says_what_it_is(web, upstream):
    upstream.enqueue(Text("A summary."))
    post(web, capture("codex-compaction") | {"model": "chat"}, "responses")

    assert "asked for: a compaction of the history" in summary(web.view("response"))


def test_a_refused_request_shows_the_reason_and_no_upstream_side(web):
    post(web, body("unknown"))

    text = web.view("request")["text"]
    assert "refused: no_route:" in text
    assert "When is high tide?" in text
    assert "Call 1" not in text


def cut_stream():
    events = wire.stream("chat", [Text(ANSWER)])
    return [*events[:-3], events[-3][:30], Close()]


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        pytest.param(Response(cut_stream()), "last event: a chunk", id="cut stream"),
        pytest.param(Response([*cut_stream()[:-2], b"data: {oops\n\n"]), ANSWER, id="broken event"),
        pytest.param(Response([b'data: {"choices": 7}\n\n']), "as event 1", id="event of the wrong shape"),
        pytest.param(Response(b'{"choices": [{"message": {"content": "High ti'), "content: High ti", id="cut JSON"),
        pytest.param(Response(b"<h1>Bad gateway</h1>", 502), "<h1>Bad gateway</h1>", id="HTML"),
        pytest.param(Response(b"[1, 2]"), "[1, 2]", id="no object"),
        pytest.param(Response(b"\xff\x00\xfe"), "neither JSON nor events", id="binary"),
        pytest.param(Response(b"", 500), "empty", id="empty"),
        pytest.param(Close(), "note: nothing", id="no reply"),
        pytest.param(BUSY, "message: Too busy.", id="error"),
        pytest.param(
            Response(gzip.compress(json.dumps(BUSY.body).encode()), 503, {"content-encoding": "gzip"}),
            "message: Too busy.",
            id="compressed",
        ),
    ],
)
def test_an_odd_reply_is_shown_as_far_as_it_goes(web, upstream, answer, shown):
    upstream.always(answer)  # a request on a reused connection that closes at once is sent again
    post(web, body("chat", stream=True))

    view = web.view("response")
    assert "failed: " in summary(view)
    assert shown in sides(view)[1]


@pytest.mark.parametrize(
    ("content", "encoding", "shown"),
    [(gzip.compress(json.dumps(body("chat")).encode()), "gzip", "When is high tide?"), (b"tide?", "identity", "tide?")],
    ids=["compressed", "not JSON"],
)
def test_an_odd_request_is_shown(web, upstream, content, encoding, shown):
    upstream.enqueue(Text(ANSWER))
    httpx2.post(f"{web.url}/v1/messages", content=content, headers={"content-encoding": encoding})

    view = web.view("request")
    assert view["view_name"] == "Toolbridge"
    assert shown in view["text"]


@pytest.mark.parametrize("name", [name for name in CAPTURES if "alpha" not in name])
def test_the_real_clients_requests_fit_the_views_width(web, upstream, name):
    upstream.always(Text(ANSWER))
    post(web, capture(name) | {"model": "responses"}, "messages" if name.startswith("claude") else "responses")

    view = web.view("request")
    assert view["view_name"] == "Toolbridge"
    assert max(map(len, view["text"].splitlines())) == WIDTH


def test_the_width_is_an_option(web, upstream):
    upstream.enqueue(Text(ANSWER))
    post(web, body("chat"))
    web.set(toolbridge_view_width=160)

    assert max(map(len, web.view("request")["text"].splitlines())) == 160


def test_a_long_history_shows_its_first_and_latest_turns_on_one_page(web, upstream):
    upstream.enqueue(Text(ANSWER))
    turns = [{"role": ("user", "assistant")[n % 2], "content": f"turn {n}: " + "tide " * 200} for n in range(1001)]
    post(web, body("chat", messages=turns))

    view = web.view("request")
    assert view["text"].count("\n") < 512  # where mitmweb puts "Show more"
    for side in sides(view):
        assert "turn 0:" in side
        assert "(994 more entries)" in side
        assert "turn 1000:" in side


def test_bodies_past_the_cap_say_so(web, upstream):
    event = b'data: {"choices": [{"delta": {"content": "%s"}}]}\n\n' % (b"tide " * 20_000)
    upstream.enqueue(Response([event] * 50 + wire.stream("chat", [Text(ANSWER)])))
    post(web, body("chat", "tide " * 1_000_000, stream=True))

    assert ["only 4 MB were kept" in side for side in sides(web.view("request"))] == [False, True]
    assert ["only 4 MB were kept" in side for side in sides(web.view("response"))] == [True, True]


@pytest.mark.parametrize(
    ("prompt", "shown"),
    [
        ('Say "hi" to C:\\tmp & <b>go</b>', 'content: Say "hi" to C:\\tmp & <b>go</b>'),
        ("tide\nrole: system", "content: tide ¦ role: system"),
        ("\x1b[2J\x9b\u202etide", r"\x1b[2J\x9b\u202etide"),
        ("潮汐 à Brest", "潮汐 à Brest"),
    ],
    ids=["markup", "lines", "control characters", "not ASCII"],
)
def test_a_users_text_stays_text(web, upstream, prompt, shown):
    upstream.enqueue(Text(ANSWER))
    post(web, body("chat", prompt))

    assert shown in sides(web.view("request"))[0].replace("│", "")


@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "gzip"])
@pytest.mark.parametrize("protocol", wire.PROTOCOLS)
def test_an_unbridged_stream_is_folded_too(web, upstream, protocol, compressed):
    events = b"".join(wire.stream(protocol, [Text(ANSWER)]))
    upstream.enqueue(
        Response([gzip.compress(events)], headers={"content-encoding": "gzip"}) if compressed else Response([events])
    )
    httpx2.post(upstream.url + wire.PATHS[protocol], json=body("any", stream=True), proxy=web.url)

    view = web.view("response")
    assert view["view_name"] == "Toolbridge"
    assert ANSWER in view["text"]
    assert web.view("request")["view_name"] == "JSON"


@pytest.mark.parametrize("url", ["{upstream.url}/tides", "{web.url}/v1/models", "{web.url}/nothing"])
def test_other_traffic_keeps_mitmproxys_own_views(web, upstream, url):
    upstream.enqueue(Response({"tide": "high"}))
    httpx2.get(url.format(web=web, upstream=upstream), proxy=web.url)

    assert web.view("response")["view_name"] == "JSON"


def test_a_flow_saved_by_the_first_version_still_opens(web):
    web.api.post("/flows/dump", content=SAVED.read_bytes()).raise_for_status()

    assert "Read as read_file" in summary(web.view("request"))
    assert [ANSWER in side for side in sides(web.view("response"))] == [True, True]
    assert "response.completed" in web.view("response", "toolbridge events")["text"]
    assert '"max_tool_calls":8' in web.view("request", "toolbridge upstream")["text"]
    assert web.logs("messages claude-opus-5-6 -> gateway/gpt-5.5 | 900 in")


def test_a_call_to_a_search_engine_is_shown_even_if_its_reply_is_a_page(web, upstream, tmp_path):
    (tmp_path / "engine.toml").write_text(f'[upstreams.searxng]\nbase_url = "{upstream.url}"')
    web.set(toolbridge_config=str(tmp_path / "engine.toml"), toolbridge_to="ollama/model").raise_for_status()
    web.set(toolbridge_search="searxng").raise_for_status()
    upstream.enqueue(Response(b"<html>data: busy</html>", 503))
    try:
        post(web, claude_search())
    finally:
        web.set(toolbridge_search=None)

    view = web.view("response")
    assert '"tides" on searxng: it failed (HTTP 503)' in summary(view)
    assert "data: busy" in sides(view)[1]
    assert f"GET:{upstream.url}/search" in sides(web.view("request"))[1].replace(" ", "")
    assert f"GET {upstream.url}/search" in web.view("request", "toolbridge upstream")["text"]
