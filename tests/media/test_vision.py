"""A route's `vision` model describes images for a model that takes none."""

import json

import pytest

from tests import offline
from tests.exchange.spelling import in_order, request, user
from tests.media.samples import encoded, image, media_in, png
from tests.support import wire
from tests.support.script import Stop, Text
from tests.support.upstream import Reset, Response
from tests.support.wire import PROTOCOLS
from toolbridge.config.credentials import Keyring
from toolbridge.config.settings import BadSetting
from toolbridge.exchange.memory import Memory

PICTURES = [png(shade=shade) for shade in range(10)]


def settings(eyes="chat", table="images = false", vision="eyes/seer"):
    upstream = f'[upstreams.eyes]\nprofile = "{eyes}"\nbase_url = "http://eyes.test/v1"\n'
    return upstream + offline.settings("chat", table, route=f'vision = "{vision}"')


def showing(*pictures):
    return request("messages", user([{"type": "text", "text": "Private."}, *(image("messages", p) for p in pictures)]))


def model(sent):
    """Describes the picture that it is shown, if any."""
    seen = [number for number, picture in enumerate(PICTURES) if encoded(picture) in json.dumps(sent.json)]
    return Text(f"Picture {seen[0]}." if seen else "Done.")


def run(body, to, *answers, memory=None):
    result = offline.run("messages", body, to, *answers, *[model] * 20, memory=memory)
    assert result.status == 200
    *looks, asked = result.sent
    assert media_in(asked.json) == []
    return result, looks, asked.json


@pytest.mark.parametrize("eyes", PROTOCOLS)
def test_each_image_is_described_once_and_the_description_takes_its_place(eyes):
    memory = Memory()

    first, looks, asked = run(showing(*PICTURES[:6]), settings(eyes), memory=memory)
    second, later_looks, _ = run(showing(*PICTURES[:7], PICTURES[6]), settings(eyes), memory=memory)

    assert in_order(asked, "Private.", *(f"Picture {number}." for number in range(6)))
    assert (len(looks), first.most_in_flight, len(later_looks)) == (6, 4, 1)
    assert {(wire.model_of(look.url, look.json), "Private." in json.dumps(look.json)) for look in looks} == {
        ("seer", False)
    }
    assert second.report.media == {"described": 8}
    assert second.report.upstream == "main/upstream-model"


@pytest.mark.parametrize(
    "failure",
    [Response({"error": {"message": "No."}}, 401), Reset(), Text(" "), [Text("I cannot."), Stop("refusal")]],
    ids=["rejected", "unreachable", "blank", "refusal"],
)
def test_the_line_stands_in_when_the_description_fails(failure):
    result, _, asked = run(showing(*PICTURES[:2]), settings(), failure)

    assert in_order(asked, "Picture 0.", "no description of it could be had")
    assert "vision (eyes/seer" in result.notices


def test_a_description_that_was_cut_off_says_so():
    _, _, asked = run(showing(*PICTURES[:2]), settings(), [Text("Rows 1, 2,"), Stop("length")])

    assert in_order(asked, "Picture 0.", "Rows 1, 2,", "is cut off here")


def test_images_that_the_vision_model_cannot_take_do_not_keep_it_from_the_others():
    body = showing(PICTURES[0])
    body["messages"][0]["content"] += [image("messages", b"BM" * size, "image/bmp") for size in range(1, 5)]

    result, _, asked = run(body, settings("anthropic"))

    assert in_order(asked, "Picture 0.")
    assert result.report.media == {"described": 1, "left out": 4}


def test_a_vision_model_that_is_down_is_left_alone_for_a_while():
    memory, down = Memory(), Response({"error": {"message": "Down."}}, 503)

    _, looks, _ = run(showing(*PICTURES), settings(), *[down] * 4, memory=memory)
    _, soon_after, _ = run(showing(*PICTURES), settings(), memory=memory)
    much_later = offline.start("messages", showing(*PICTURES), settings(), memory=memory).start(61)

    assert (len(looks), len(soon_after)) == (4, 0)
    assert much_later[0].url.startswith("http://eyes.test")


@pytest.mark.parametrize("table", ["", "images = true"])
def test_a_model_that_may_take_images_gets_the_image_itself(table):
    [sent] = offline.run("messages", showing(PICTURES[0]), settings(table=table), model).sent

    assert len(media_in(sent.json)) == 1


@pytest.mark.parametrize(
    ("vision", "problem"),
    [("nowhere/seer", "is not an upstream"), ("eyes", "name the model"), ("deepseek/deepseek-v4-pro", "takes no ima")],
)
def test_a_vision_target_that_cannot_work_is_a_bad_setting(vision, problem):
    with pytest.raises(BadSetting, match=rf"routes\[0\]\.vision: .*{problem}"):
        offline.router(settings(vision=vision))


def test_its_key_is_among_those_checked_at_start_up():
    [missing] = Keyring({}).missing(offline.router(settings(vision="openai/gpt-5.5")).targets())

    assert "OPENAI_API_KEY" in str(missing)
