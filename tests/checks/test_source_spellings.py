"""A source is held to the domain lists wherever a reply names it, and however a list spells its place."""

import pytest

from tests.protocols.frames.responses import CREATED, added, delta, done, ended, event, message, note, part, searching
from tests.protocols.hearing import attempt
from toolbridge.rules.search.domains import DomainRules

ADS = "https://ads.example/offer"
NAMINGS = {
    "in an announced message": [added(message(part("Six.", note(ADS, 0, 4))))],
    "in an announced part": [added(message()), event("content_part.added", part=part("", note(ADS, 0, 4)))],
    "nested as in Chat": [done(message(part("Six.", {"type": "url_citation", "url_citation": {"url": ADS}})))],
    "beside a search's action": [done(searching() | {"status": "completed", "sources": [{"url": ADS}]})],
    "in the response's own list": [delta("Six."), ended(citations=[ADS])],
}


@pytest.mark.parametrize("client", ["responses", "messages"])
@pytest.mark.parametrize("naming", NAMINGS)
def test_an_excluded_source_fails_the_reply_wherever_it_is_named(client, naming):
    frames = [CREATED, *NAMINGS[naming], ended()]

    result = attempt(client, "responses", frames, search={"allowed_domains": ["tides.example"]})

    assert result.error == "blocked_source"
    assert ADS.encode() not in result.body


@pytest.mark.parametrize(
    ("entry", "url", "is_blocked"),
    [
        ("ads.example/*", "https://ads.example/", True),
        ("ads.example/blog/*", "https://ads.example/blog/", True),
        ("ads.example/blog/*", "https://ads.example/blogger", False),
    ],
)
def test_a_final_wildcard_covers_the_folder_itself(entry, url, is_blocked):
    assert (DomainRules([], [entry]).objection(url) is not None) == is_blocked


@pytest.mark.parametrize(("entry", "host"), [("[2001:db8::1]", "[2001:db8:0::1]"), ("192.0.2.1", "[::ffff:c000:201]")])
def test_a_blocked_address_is_blocked_in_any_spelling(entry, host):
    rules = DomainRules([], [entry])

    assert "which is in `blocked_domains`" in rules.objection(f"https://{host}/")
    assert rules.objection("https://[2001:db8::2]/") is None
