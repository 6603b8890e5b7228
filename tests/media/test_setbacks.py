"""What stands in for an image or file tells the truth, and costs no more than it must."""

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import Route, send
from tests.exchange.spelling import request, user
from tests.learning.asking import Running, rejecting
from tests.media.samples import file, image, pdf, png
from tests.support import requests
from tests.support.script import Text
from toolbridge.exchange.commands import Computed
from toolbridge.model.limits import UNREAD_SECONDS

BREAKPOINT = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


@pytest.mark.parametrize("rejections", [1, 2])
def test_a_broken_image_is_not_blamed_on_the_model(rejections):
    body = request("messages", user([image("messages", png()), image("messages", png(shade=1))]))
    answers = [rejecting("Could not process image")] * rejections

    result = Running(offline.settings("messages")).ask(*answers, Text("Done."), body=body)

    said = requests.text(result.sent[-1].json)
    assert said.count("rejected as damaged or too large") == rejections
    assert "this model takes" not in said


@pytest.mark.parametrize("peer", ["messages", "chat"])
@pytest.mark.parametrize("table", ["images = false\nfiles = false", ""], ids=["replaced", "relabelled"])
@pytest.mark.parametrize("attach", [image, file])
def test_a_cache_breakpoint_stays_in_its_place_between_peers(peer, table, attach):
    data = png() if attach is image else pdf("At six.")
    body = request(peer, user([attach(peer, data, "image/jpg") | BREAKPOINT]))

    sent = send(peer, body, Route(peer, table)).sent

    assert sent["messages"][0]["content"][-1]["cache_control"] == BREAKPOINT["cache_control"]


def test_a_cache_breakpoint_does_not_cross_to_another_protocol():
    body = request("messages", user([image("messages", png()) | BREAKPOINT]))

    sent = send("messages", body, Route("chat", "images = false")).sent

    assert not any("cache_control" in each for each in spelling.within(sent))


def test_a_pdf_on_which_a_worker_failed_is_soon_read_again():
    body = request("chat", user([file("chat", pdf("At six."))]))
    bridge = Running(offline.settings("chat", "files = false"))
    exchange = offline.start("chat", body, bridge.settings, memory=bridge.memory)
    [job] = exchange.start(0)
    exchange.receive(job.call, Computed(problem="its worker crashed"), 0)

    later = bridge.ask(Text("Done."), client="chat", body=body, now=UNREAD_SECONDS)

    assert "At six." in requests.text(later.sent[0].json)
