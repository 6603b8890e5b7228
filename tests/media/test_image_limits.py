"""Images that a model takes in principle, and its vendor would still reject."""

import json
from functools import cache

import pytest

from tests.exchange.driver import Route, assert_continues, every_client, every_pair, send
from tests.exchange.spelling import assistant, of_type, request, user
from tests.media.samples import encoded, file, image, jpeg_head, media_in, pdf, png


@cache
def shot(number, width=100):
    return png(width, 1, number)


def shown(client, pictures):
    return request(client, *([user([image(client, each)]), assistant("Seen.")] for each in pictures), user("Go on."))


def data_in(sent):
    return [part["source"]["data"] for part in of_type(sent, "image")]


@every_client
@pytest.mark.parametrize(
    ("widths", "kept"),
    [
        ([2001] * 20, 20),
        ([2000] * 30, 30),
        ([2001] * 25, 20),
        ([100] * 20 + [2001], 16),
        ([2001] + [100] * 39, 35),
    ],
    ids=["few", "small", "all-large", "newest-large", "oldest-large"],
)
def test_the_oldest_give_way_when_claude_would_get_many_images_with_a_large_one(client, widths, kept):
    pictures = [shot(number, width) for number, width in enumerate(widths)]

    sent = send(client, shown(client, pictures), "anthropic").sent

    assert data_in(sent) == [encoded(each) for each in pictures[-kept:]]
    assert json.dumps(sent).count("was left out here") == len(pictures) - kept


def test_they_give_way_in_batches_so_that_most_turns_continue_the_last():
    pictures = [shot(number, 2001) for number in range(25)]

    earlier, later = (send("chat", shown("chat", pictures[:count]), "anthropic").sent for count in (21, 25))

    assert_continues(earlier | {"messages": earlier["messages"][:-1]}, later)


@pytest.mark.parametrize("large", [png(1, 8001), jpeg_head(8001, 1), jpeg_head(1, 8001, 60_000)], ids=len)
def test_an_image_that_is_too_large_by_itself_becomes_a_line(large):
    sent = send("chat", shown("chat", [shot(1), large]), "anthropic").sent

    assert data_in(sent) == [encoded(shot(1))]
    assert "8000 pixels" in json.dumps(sent)


@pytest.mark.parametrize(
    ("limit", "kept"), [("max_images = 2", 2), ("max_media_mb = 0.004", 3), ("max_image_mb = 0.001", 0)]
)
def test_limits_on_number_and_size_keep_the_newest(limit, kept):
    pictures = [shot(number).ljust(1000) for number in range(4)]

    sent = send("chat", shown("chat", pictures), Route("messages", limit)).sent

    assert data_in(sent) == [encoded(each) for each in pictures[4 - kept :]]


@every_pair
@pytest.mark.parametrize(
    ("data", "given", "true"),
    [
        (jpeg_head(8, 8), "image/jpg", "image/jpeg"),
        (jpeg_head(8, 8), "image/png", "image/jpeg"),
        (png(), "application/octet-stream", "image/png"),
        (b"RIFF\n\0\0\0WEBPVP8 ", "IMAGE/WEBP", "image/webp"),
        (b"GIF89a", "", "image/gif"),
    ],
    ids=["jpg", "other", "generic", "capitals", "none"],
)
def test_an_image_goes_under_its_true_type(client, upstream, data, given, true):
    body = request(client, user([image(client, data, given)]))

    sent = send(client, body, Route(upstream, "cache_breakpoints = false")).sent

    assert media_in(sent) == [image(upstream, data, true)]


def test_a_pdf_given_as_an_image_and_an_image_given_as_a_file_go_as_what_they_are():
    content = [image("chat", pdf("Hi."), "application/pdf"), file("chat", png(), "image/png", "shot.png")]

    sent = send("chat", request("chat", user(content)), "messages").sent

    assert [part["type"] for part in media_in(sent)] == ["document", "image"]


def test_a_data_url_that_is_not_in_base64_is_encoded():
    part = {"type": "image_url", "image_url": {"url": "data:image/gif,GIF89a%01%00"}}

    assert data_in(send("chat", request("chat", user([part])), "messages").sent) == [encoded(b"GIF89a\1\0")]
