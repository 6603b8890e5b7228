"""mitmweb's own page, in Chromium. TOOLBRIDGE_SCREENSHOT=docs/mitmweb.png renews the picture in the docs."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.proxy.driving import BUSY, SEARCHED, body, post, search_body
from tests.support import requests
from tests.support.needs import needs
from tests.support.script import Text

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    needs(chromium := shutil.which("chromium"), "chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
        yield launched


@pytest.fixture
def page(browser, web):
    with browser.new_page(viewport={"width": 1440, "height": 900}) as opened:
        opened.goto(web.page)
        yield opened


def rows(page):
    return page.locator(".flow-table tbody tr:has(td.col-path)")


def open_tab(page, name):
    page.locator(".flow-detail nav").get_by_text(name, exact=True).click()
    return page.locator(".contentview pre")


def photograph(page, path):
    """Narrow enough to be read at the width of a README."""
    page.set_viewport_size({"width": 1100, "height": 975})
    page.locator(".splitter-x > div").hover()
    page.mouse.down()
    page.mouse.move(380, 500)
    page.mouse.up()
    page.locator(".contentview").evaluate("view => view.scrollIntoView()")
    page.mouse.move(0, 0)
    page.screenshot(path=path)


def test_selecting_a_bridged_search_shows_both_sides(page, web, upstream):
    upstream.enqueue(Text("Six."), BUSY, SEARCHED)
    post(web, body("chat", client="responses"), "responses")
    post(web, body("chat", client="chat"), "chat")
    post(web, body("unknown"))
    post(web, search_body())
    web.set(web_columns=["path", "status"])

    rows(page).nth(3).click()

    view = open_tab(page, "Request")
    for words in ("Read as read_file", "type: web_search_20250305", "max_tool_calls: 8"):
        expect(view).to_contain_text(words)
    assert len({line.bounding_box()["height"] for line in view.locator("div").all()}) == 1, "a line wraps"
    if path := os.environ.get("TOOLBRIDGE_SCREENSHOT"):
        photograph(page, path)
    view = open_tab(page, "Response")
    for words in ("type: web_search_tool_result", "type: web_search_call", "High tide is at six."):
        expect(view).to_contain_text(words)


def test_markup_in_a_prompt_and_a_reply_shows_as_text(page, web, upstream):
    markup = "<img src=x><b>bold</b>&lt;"
    upstream.enqueue(Text(markup))
    post(web, body("chat", markup, stream=True))

    rows(page).first.click()

    for tab in ("Response", "Request"):
        view = open_tab(page, tab)
        expect(view).to_contain_text(markup)
        expect(view.locator("img, b")).to_have_count(0)


def test_the_search_box_takes_the_documented_filters(page, web, upstream):
    upstream.enqueue(Text("Six."), BUSY, BUSY)
    for model in ("chat", "chat", "chat", "unknown"):
        post(web, body(model))
    page.get_by_text("Flow List", exact=True).click()

    for expression, count in {
        "~marked": 3,
        "~comment ^refused": 1,
        "~hs x-toolbridge-": 4,
        "~comment ^failed": 2,
    }.items():
        page.get_by_placeholder("Search").fill(expression)
        expect(rows(page)).to_have_count(count)


def test_the_editor_holds_the_clients_own_json_and_an_edit_is_replayed(page, web, upstream):
    upstream.enqueue(Text("Six."), Text("Noon."))
    post(web, body("chat"))
    rows(page).first.click()
    expect(open_tab(page, "Request")).to_contain_text("The client sent")

    page.locator(".contentview").get_by_role("button", name="Edit").click()
    editor = page.locator(".cm-content")
    expect(editor).to_contain_text('"max_tokens"')
    assert json.loads(editor.inner_text()) == body("chat")
    editor.press("ControlOrMeta+a")
    page.keyboard.insert_text(json.dumps(body("chat", "And low tide?")))
    page.get_by_role("button", name="Done").click()
    web.last(lambda flow: flow["modified"])
    page.get_by_role("button", name="Replay").first.click()

    expect(open_tab(page, "Response")).to_contain_text("Noon.")
    assert requests.text(upstream.requests[1].json) == "And low tide?"
