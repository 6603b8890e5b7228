"""What mitmweb shows of a flow while it runs, and what it keeps of one afterwards."""

import threading

import httpx2
import pytest

from tests.proxy.driving import BUSY, SAVED, body, post
from tests.proxy.test_views import sides, summary
from tests.support import wire
from tests.support.bridge import KEY, eventually
from tests.support.script import Text
from tests.support.upstream import Pause, Response, Stall


def words(text):
    return b'data: {"choices": [{"index": 0, "delta": {"content": "%s"}}]}\n\n' % text.encode()


def shows(web, message, text):
    return eventually(lambda: text in " ".join(web.view(message)["text"].split()), 10)


def edit(web, **changes):
    web.api.put(f"/flows/{web.last()['id']}", json=changes).raise_for_status()


def replay(web, status):
    web.act(web.last(), "replay")
    return web.last(lambda flow: flow["is_replay"] and flow.get("response", {}).get("status_code") == status)


def test_a_fallback_that_hangs_shows_each_call_so_far(web, upstream, background):
    upstream.enqueue(BUSY, Stall())
    background(post, web, body("fallback"))

    web.last(lambda flow: "running" in flow["comment"] and "responses/second" in flow["comment"])

    assert shows(web, "request", "call 2: responses/second (responses), no reply yet, has waited")
    assert "Call 2: responses/second got" in web.view("request")["text"]
    assert "call 1: chat/first (chat), HTTP 503" in summary(web.view("request"))
    assert upstream.requests[1].body.decode() in web.view("request", "toolbridge upstream")["text"]


def test_the_reply_so_far_is_in_the_request_tab_while_the_client_waits_for_json(web, upstream, background):
    upstream.enqueue(Response([words("High tide"), Stall()]))
    background(post, web, body("chat"))
    web.last(lambda flow: "running" in flow["comment"])

    assert shows(web, "request", "content: High tide")


def test_the_growing_end_of_a_long_reply_is_on_the_first_page(web, upstream, background):
    upstream.enqueue(Response([words("tide " * 9000), words("At six."), Stall()]))
    background(post, web, body("chat", stream=True))
    web.last(lambda flow: "response" in flow)

    assert shows(web, "response", "six.")
    assert web.view("response")["text"].count("\n") < 512  # where mitmweb puts "Show more"


def test_a_running_flow_shows_no_key_and_no_beginning_of_one(web, upstream, background):
    go_on = threading.Event()
    ending = wire.stream("chat", [Text(".")])
    upstream.enqueue(Response([words(f"It is {KEY[:5]}"), words(KEY[5:-1]), Pause(go_on), words(KEY[-1]), *ending]))
    reply = background(post, web, body("chat", f"Repeat {KEY}", stream=True))
    web.last(lambda flow: "response" in flow)

    assert shows(web, "response", "text: It is [redacted]")
    [flow] = web.saved()
    assert KEY[5:-1] not in str(flow.get_state())

    go_on.set()
    assert KEY[5:-1] in reply.result().text
    assert "Keys are redacted" in summary(web.view("request"))


def test_a_copy_of_a_running_flow_does_not_say_that_it_runs(web, upstream, background):
    upstream.enqueue(Stall())
    background(post, web, body("chat"))

    web.act(web.last(lambda flow: "running" in flow["comment"]), "duplicate")

    assert [flow["comment"].split()[0] for flow in web.flows()] == ["running", "unfinished"]


def test_stopping_one_flow_leaves_the_others_running(web, upstream, background):
    upstream.always(Stall())
    first = background(post, web, body("chat"))
    number = web.last(lambda flow: "running" in flow["comment"])["comment"].split()[1]
    background(post, web, body("responses"))
    web.last(lambda flow: "responses" in flow["comment"])

    web.api.post("/commands/toolbridge.stop", json={"arguments": [number]})

    assert isinstance(first.exception(), httpx2.RemoteProtocolError)
    assert [flow["comment"].split()[0] for flow in web.flows()] == ["cancelled", "running"]
    assert "No flow is running" in web.api.post("/commands/toolbridge.stop", json={"arguments": [number]}).text


@pytest.mark.parametrize("typed", ["mine", "{} mine", "mine {}"], ids=["instead", "after", "before"])
def test_a_users_comment_and_mark_outlast_replays(web, upstream, typed):
    upstream.enqueue(BUSY, Text("Six."), BUSY)
    post(web, body("chat"))
    edit(web, comment=typed.format(web.last()["comment"]), marked=":red_circle:")

    assert replay(web, 200)["comment"] == "20→10 · chat/model · for chat | mine"
    flow = replay(web, 503)
    assert flow["comment"] == "failed upstream_error: Too busy. · chat/model · for chat | mine"
    assert flow["marked"] == "🔴"
    web.act(flow, "revert")
    assert web.last()["comment"].endswith("for chat | mine")


def test_a_flow_saved_by_the_first_version_gets_a_label(web):
    web.api.post("/flows/dump", content=SAVED.read_bytes()).raise_for_status()

    assert web.last()["comment"].startswith("🔍1 · 900→40 · gateway/gpt-5.5")


@pytest.mark.parametrize("is_bridged", [True, False], ids=["bridged", "not bridged"])
def test_an_edit_of_a_held_stream_is_undone_since_the_client_has_it(web, upstream, background, is_bridged):
    upstream.enqueue(Text("Six."))
    web.set(intercept="~s")
    url = f"{web.url if is_bridged else upstream.url}/v1/messages"
    reply = background(httpx2.post, url, json=body("chat", stream=True), proxy=web.url, timeout=30)
    flow = web.last(lambda flow: flow["intercepted"])

    edit(web, response={"content": web.content("response").decode().replace("Six.", "Noon.")})

    assert shows(web, "response", "edit undone")
    web.act(flow, "resume")
    assert web.content("response") == reply.result().content


def test_a_stream_that_is_edited_after_its_end_is_not_called_what_the_client_got(web, upstream):
    upstream.enqueue(Text("Six."))
    post(web, body("chat", stream=True))

    edit(web, response={"content": web.content("response").decode().replace("Six.", "Noon.")})

    assert sides(web.view("response"))[0].startswith("Edited after the client got it")


def test_the_oldest_bodies_give_way_unless_the_user_has_touched_their_flow(web, upstream):
    upstream.always(Text("Six."))
    web.set(toolbridge_keep="1m").raise_for_status()
    for turn in range(5):
        post(web, body("chat", "tide " * 40_000))
        if turn == 0:
            edit(web, comment="mine")

    flows = web.flows()
    assert [bool(flow["request"]["contentLength"]) for flow in flows] == [True, False, False, True, True]
    assert flows[1]["comment"].endswith("bodies dropped")
    text = web.api.get(f"/flows/{flows[1]['id']}/response/content/auto.json").json()["text"]
    assert "tokens: 20 in" in text
    assert "toolbridge_keep" in text
    assert web.set(toolbridge_keep="5").status_code == 400


def test_typing_on_into_a_mistake_takes_back_what_a_pause_had_applied(web, upstream):
    upstream.always(Text("Six."))
    web.set(toolbridge_to="chat/old").raise_for_status()

    def answerer():
        return post(web, body("new")).headers["x-toolbridge-upstream"]

    for length in range(1, 5):
        web.set(toolbridge_to="chat"[:length])
    assert eventually(lambda: answerer() == "chat/new", 10)

    assert web.set(toolbridge_to="chat:").status_code == 400
    assert answerer() == "chat/old"
