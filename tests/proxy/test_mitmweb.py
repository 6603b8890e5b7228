"""What a user does to a running mitmweb: options, editing and killing."""

import json
import threading

import httpx2
import pytest

from tests.proxy.driving import body, post, settings
from tests.support import requests, wire
from tests.support.bridge import KEY, eventually, route
from tests.support.script import Text
from tests.support.upstream import Pause, Response, Stall

BEGUN = wire.stream("chat", [Text("At six.")])[:-3]


def test_changed_options_take_effect_without_a_restart(web, upstream):
    upstream.always(Text("Six."))
    assert post(web, body("new")).headers["x-toolbridge-error"] == "no_route"

    web.set(toolbridge_to="chat/by-option").raise_for_status()
    assert post(web, body("new")).headers["x-toolbridge-upstream"] == "chat/by-option"

    (web.folder / "other.toml").write_text(settings(upstream) + route("responses/by-file", "new"))
    web.set(toolbridge_config="other.toml").raise_for_status()
    assert post(web, body("new")).headers["x-toolbridge-upstream"] == "responses/by-file"


@pytest.mark.parametrize(
    ("option", "value", "complaint"),
    [
        ("toolbridge_to", "nowhere/model", '"nowhere" is not an upstream'),
        ("toolbridge_config", "missing.toml", "missing.toml: cannot be read"),
        ("toolbridge_config", "bad.toml", "bad.toml: is not valid TOML"),
    ],
)
def test_a_bad_option_leaves_the_old_settings_in_force(web, upstream, option, value, complaint):
    upstream.always(Text("Six."))
    (web.folder / "bad.toml").write_text("[[routes")
    web.set(toolbridge_to="chat/old").raise_for_status()

    refusal = web.set(**{option: value})

    assert refusal.status_code == 400
    assert complaint in refusal.text
    assert web.api.get("/options").json()[option]["value"] != value
    assert post(web, body("new")).headers["x-toolbridge-upstream"] == "chat/old"


def test_setting_an_option_reads_the_settings_file_again(web, upstream):
    upstream.always(Text("Six."))
    for model in ("before", "after"):
        (web.folder / "again.toml").write_text(settings(upstream) + route(f"chat/{model}"))
        web.set(toolbridge_config="again.toml").raise_for_status()

        assert post(web, body("new")).headers["x-toolbridge-upstream"] == f"chat/{model}"


def test_a_settings_file_that_breaks_later_leaves_the_old_settings_in_force(web, upstream):
    upstream.always(Text("Six."))
    path = web.folder / "edited.toml"
    path.write_text(settings(upstream))
    web.set(toolbridge_config=path.name).raise_for_status()
    path.write_text("[[routes")

    assert web.set(toolbridge_to="chat/new").status_code == 400
    assert post(web, body("chat")).headers["x-toolbridge-upstream"] == "chat/model"


def test_an_edited_request_is_what_gets_translated(web, upstream, background):
    upstream.enqueue(Text("Six."))
    web.set(intercept="~q")
    reply = background(post, web, body("chat", "before"))
    flow = web.last(lambda flow: flow["intercepted"])
    assert upstream.requests == []

    web.api.put(f"/flows/{flow['id']}", json={"request": {"content": json.dumps(body("responses", "after"))}})
    web.act(flow, "resume")

    assert reply.result().json()["content"][0]["text"] == "Six."
    [sent] = upstream.requests
    assert (sent.protocol, requests.text(sent.json)) == ("responses", "after")
    assert sent.headers["authorization"] == f"Bearer {KEY}"


def test_an_edited_json_reply_is_what_the_client_gets(web, upstream, background):
    upstream.enqueue(Text("Six."))
    web.set(intercept="~s")
    reply = background(post, web, body("chat"))
    flow = web.last(lambda flow: flow["intercepted"])

    edited = web.content("response").decode().replace("Six.", "Half past seven.")
    web.api.put(f"/flows/{flow['id']}", json={"response": {"content": edited}})
    web.act(flow, "resume")

    assert reply.result().json()["content"][0]["text"] == "Half past seven."


@pytest.mark.parametrize(
    "answer",
    [Stall(), Response([*BEGUN, Pause(threading.Event())]), Response([*BEGUN, *[Pause(0.1), BEGUN[-1]] * 300])],
    ids=["before the reply", "in a silence", "while it streams"],
)
def test_killing_a_flow_cancels_the_upstream(web, upstream, background, answer):
    upstream.enqueue(answer)
    reply = background(post, web, body("chat", stream=True))
    assert eventually(lambda: upstream.requests, 10)

    web.act(web.last(), "kill")

    assert upstream.requests[0].peer_closed()
    assert isinstance(reply.exception(), httpx2.RemoteProtocolError)


def test_deleting_a_running_flow_cancels_the_upstream(web, upstream, background):
    upstream.enqueue(Stall())
    reply = background(post, web, body("chat"))
    assert eventually(lambda: upstream.requests, 10)

    web.api.delete(f"/flows/{web.last()['id']}")

    assert upstream.requests[0].peer_closed()
    assert isinstance(reply.exception(), httpx2.RemoteProtocolError)


def test_aborting_an_intercepted_request_sends_nothing_and_frees_the_client(web, upstream, background):
    web.set(intercept="~q")
    reply = background(post, web, body("chat"))

    web.act(web.last(lambda flow: flow["intercepted"]), "kill")

    assert isinstance(reply.exception(), httpx2.RemoteProtocolError)
    assert upstream.requests == []
