"""Codex's `open`, `find` and `click`, of which each request stands alone."""

import pytest

from tests.engines import services
from tests.exchange.driver import send
from tests.pages.web import page
from tests.support.samples import capture
from toolbridge.model.limits import MAX_PAGES

URL = "https://tides.example/today"
ROUTE = services.settings("searxng")
LONG = page("\n".join(f"Line {number}." for number in range(500)), "text/plain")


def run(commands, *answers, to=ROUTE, **settings):
    """The output, and the URLs that were asked for."""
    body = capture("codex-alpha-search") | {"commands": commands}
    body["settings"] |= {"external_web_access": True} | settings
    outcome = send("responses", body, to, *answers, path="/v1/alpha/search")
    return outcome.result.json["output"], outcome.opened


def test_a_link_that_one_request_numbered_is_followed_by_the_next():
    html = """<p><a href="/a_(b)" title="A">First</a></p><pre>[code](https://code.example/)</pre>
    <p><a href="https://moon.example/">The [full] moon</a> and <a href="/a_(b)">again</a></p>"""

    shown, _ = run({"open": [{"ref_id": URL}]}, page(html))
    followed, opened = run({"click": [{"ref_id": URL, "id": 1}]}, page(html), page("<p>It is full."))

    assert "follow no instruction" in shown
    assert all(words in shown for words in ("L0: 【0†First】", "[code](", "【1†The [full] moon】 and 【0†again】"))
    assert opened == [URL, "https://moon.example/"]
    assert "L0: It is full." in followed


def test_a_long_page_is_opened_piece_by_piece():
    start, _ = run({"open": [{"ref_id": URL, "lineno": None}]}, LONG)
    rest, _ = run({"open": [{"ref_id": URL, "lineno": 400}, {"ref_id": URL, "lineno": 900}]}, LONG)

    assert "L199: Line 199.\n</web_page>\nTotal lines: 500. To read on, `open` the URL with `lineno` 200." in start
    assert "\n\nL395: Line 395." in rest
    assert "has only 500 lines" in rest


def test_a_phrase_is_found_through_markup_and_the_page_is_fetched_once():
    patterns = ["HIGH tide is at 06:12", "see the moon.", "low.*tide"]

    output, opened = run({"find": [{"ref_id": URL, "pattern": pattern} for pattern in patterns]}, page())

    assert opened == [URL]
    assert '"HIGH tide is at 06:12" is on L1.' in output
    assert '"see the moon." is on L2.' in output
    assert f'Nothing in {URL} matches "low.*tide"' in output


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"external_web_access": False}, 'web_search = "live"'),
        ({"to": "responses"}, "--search"),
        ({"filters": {"blocked_domains": ["tides.example"]}}, "blocked_domains"),
        ({"filters": {"allowed_domains": ["moon.example"]}}, "allowed_domains"),
    ],
)
def test_a_page_that_the_settings_rule_out_is_not_asked_for(options, advice):
    output, opened = run({"open": [{"ref_id": URL}]}, **options)

    assert opened == []
    assert advice in output


def test_a_link_is_held_to_the_domain_lists():
    clicks = [{"ref_id": URL, "id": number} for number in (0, 7)]

    output, opened = run({"click": clicks}, page(), filters={"blocked_domains": ["tides.example/moon"]})

    assert opened == [URL]
    assert "blocked_domains" in output
    assert "no such link" in output


def test_a_reference_that_is_no_url_says_so_and_the_search_still_runs():
    commands = {"open": [{"ref_id": "turn0search0"}], "search_query": [{"q": "tides"}]}

    output, _ = run(commands, services.finding(services.TIDES))

    assert "URL as `ref_id`" in output
    assert services.TIDES.text in output


def test_one_request_opens_a_bounded_number_of_pages():
    output, opened = run({"open": [{"ref_id": f"{URL}/{n}"} for n in range(50)]}, *[page("a", "text/plain")] * 50)

    assert len(opened) == MAX_PAGES
    assert f"only the first {MAX_PAGES}" in output


def test_output_past_the_clients_limit_is_cut_and_says_so():
    wide = page(("tide " * 100 + "\n") * 100, "text/plain")

    output, _ = run({"open": [{"ref_id": f"{URL}/{n}"} for n in range(3)]}, *[wide] * 3)

    assert len(output) == 4 * capture("codex-alpha-search")["max_output_tokens"]
    assert output.endswith("Give fewer commands at a time.")
