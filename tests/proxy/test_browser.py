"""mitmweb's own page, in Chromium.

TOOLBRIDGE_SCREENSHOTS=FOLDER saves pictures of it there. Its mitmweb.png is the one in the docs.
"""

import json
import os
import re
import shutil
import threading
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.proxy.driving import BUSY, SEARCHED, body, post, search_body
from tests.support import requests, wire
from tests.support.bridge import eventually
from tests.support.needs import needs
from tests.support.script import Text, Usage
from tests.support.upstream import Pause, Response, Stall, Upstream

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WAYS = [("base URL", 1440), ("HTTPS, bridged", 1280), ("HTTPS, not bridged", 1440)]
expect.set_options(timeout=10_000)


@pytest.fixture(scope="module")
def shared_page(shared_web):
    needs(chromium := shutil.which("chromium"), "chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        opened = browser.new_page()
        opened.goto(shared_web.page)
        yield opened


@pytest.fixture
def page(shared_page, web):
    resize(shared_page, 1440)
    expect(rows(shared_page)).to_have_count(0)
    yield shared_page
    if shared_page.locator(".modal-body").count():
        shared_page.reload()


@pytest.fixture(scope="module")
def vendor(authority):
    """The HTTPS host that is intercepted. It gets the requests that have no route."""
    with Upstream(authority.server_context()) as server:
        yield server


class Way:
    """How a Chat client reaches the bridge. `server` is the one that will answer it."""

    def __init__(self, name, web, upstream, vendor, authority):
        self.is_bridged = name != "HTTPS, not bridged"
        self.server = upstream if self.is_bridged else vendor
        self.server.forget()
        self._options = {"url": web.url + wire.PATHS["chat"], "verify": authority.client_context(), "timeout": 60}
        if name != "base URL":
            self._options |= {"url": f"https://localhost:{vendor.port}{wire.PATHS['chat']}", "proxy": web.url}

    def ask(self):
        model = "chat" if self.is_bridged else "unrouted"
        return httpx2.post(**self._options, json=body(model, client="chat", stream=True))


@pytest.fixture(params=WAYS, ids=lambda way: f"{way[0]} at {way[1]}")
def way(request, page, web, upstream, vendor, authority):
    name, width = request.param
    resize(page, width)
    return Way(name, web, upstream, vendor, authority)


@pytest.fixture
def photograph(page, request):
    def take(name=None):
        if folder := os.environ.get("TOOLBRIDGE_SCREENSHOTS"):
            page.mouse.move(0, 0)
            page.screenshot(path=Path(folder, (name or re.sub(r"\W+", "-", request.node.name)) + ".png"))

    return take


def resize(page, width, height=900):
    page.set_viewport_size({"width": width, "height": height})


def rows(page):
    return page.locator(".flow-table tbody tr:has(td.col-path)")


def open_tab(page, name):
    page.locator(".flow-detail nav").get_by_text(name, exact=True).click()
    return page.locator(".contentview pre")


def press(page, button):
    page.locator("header").get_by_role("button", name=button).first.click()


def drag_edge(page, column, to):
    """Make a column of the flow list `to` pixels wide."""
    header = page.locator(f"th.col-{column}")
    header.locator(".col-resize-handle").hover()
    box = header.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + to, box["y"] + 5)
    page.mouse.up()


def retype(page, option, text):
    """Clear an option's field, and type into it. mitmweb loses a key that comes before the last one's answer."""
    field = page.locator(f"input[name={option}]")
    field.evaluate("field => field.scrollIntoView({block: 'center'})")
    field.select_text()
    for length, key in enumerate(["Backspace", *text]):
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.keyboard.press(key)
        page.wait_for_timeout(30)
        expect(field).to_have_value(text[:length])


def assert_fits(view):
    measure = (
        "pre => [new Set([...pre.children].map(line => line.offsetHeight)).size, pre.scrollWidth - pre.clientWidth]"
    )
    assert view.evaluate(measure) == [1, 0], "a line wraps or is clipped"


def words(text):
    return b'data: {"choices": [{"index": 0, "delta": {"content": "%s"}}]}\n\n' % text.encode()


@pytest.mark.parametrize("width", [1280, 1440])
def test_the_list_tells_flows_apart_and_a_selected_one_shows_both_sides(page, web, upstream, photograph, width):
    resize(page, width, 1080)
    upstream.enqueue([Text("Six."), Usage(41_200, 310, cached=40_000)], BUSY, SEARCHED, SEARCHED)
    post(web, body("chat", "Fix the tests.", client="responses"), "responses")
    post(web, body("chat", client="chat"), "chat")
    post(web, search_body() | {"tools": search_body()["tools"][:1]})
    post(web, search_body())
    expect(rows(page).last).to_contain_text("🔍1 · 900→40 · gateway/gpt-5.5")
    page.locator("th.col-comment .col-resize-handle").dblclick()
    assert rows(page).last.locator(".col-comment").evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    photograph(f"list-{width}")

    rows(page).last.click()
    drag_edge(page, "comment", to=350)
    drag_edge(page, "path", to=130)

    view = open_tab(page, "Response")
    for shown in ("type: web_search_tool_result", "type: web_search_call", "High tide is at six."):
        expect(view).to_contain_text(shown)
    view = open_tab(page, "Request")
    for shown in ("Read as read_file", "type: web_search_20250305", "max_tool_calls: 8", "read_file was added"):
        expect(view).to_contain_text(shown)
    assert_fits(view)
    page.locator(".contentview").evaluate("view => view.scrollIntoView()")
    photograph("mitmweb" if width == 1280 else None)


def test_a_stream_grows_in_the_open_tab_and_can_be_stopped(page, way, background, photograph):
    gates = [threading.Event(), threading.Event()]
    more = [Pause(0.1), words(" and")] * 600
    way.server.enqueue(Response([words("High"), Pause(gates[0]), words(" tide"), Pause(gates[1]), *more]))
    reply = background(way.ask)
    rows(page).first.click()
    view = open_tab(page, "Response")

    expect(view).to_contain_text("content: High")
    gates[0].set()
    expect(view).to_contain_text("content: High tide")
    assert_fits(view)
    photograph()
    gates[1].set()
    expect(view).to_contain_text("High tide and")

    number = re.search(r"running (\d+)", rows(page).first.inner_text())[1]
    page.locator("header").get_by_text("Options", exact=True).click()
    page.get_by_label("Display Command Bar").check()
    page.get_by_placeholder("Enter command").fill(f"toolbridge.stop {number}")
    page.keyboard.press("Enter")
    page.get_by_label("Display Command Bar").uncheck()

    assert isinstance(reply.exception(), httpx2.RemoteProtocolError)
    assert way.server.requests[0].peer_closed()
    expect(rows(page).first).to_contain_text("cancelled")
    expect(view).to_contain_text("The client got")
    expect(view).to_contain_text("High tide and")


def test_a_request_that_hangs_shows_what_the_upstream_got_and_the_wait(page, web, upstream, background, photograph):
    upstream.enqueue(Stall())
    background(post, web, body("chat"))
    rows(page).first.click()
    view = open_tab(page, "Request")

    expect(view).to_contain_text("Call 1: chat/model got")
    shown = re.search(r"has waited[^═]*", view.inner_text())[0]
    expect(view).not_to_contain_text(shown)
    photograph()

    page.keyboard.press("Shift+X")
    expect(view).to_contain_text("cancelled: ")


def test_the_open_tab_follows_resume_replay_and_revert(page, web, way, background, photograph):
    way.server.enqueue([Text("Six."), Usage(111, 1)], [Text("Noon."), Usage(222, 2)])
    tab, first, second = ("Request", "111 in", "222 in") if way.is_bridged else ("Response", "Six.", "Noon.")
    web.set(intercept="~q")
    reply = background(way.ask)
    web.last(lambda flow: flow["intercepted"])
    rows(page).first.click()
    view = open_tab(page, "Request")
    expect(view).to_contain_text("When is high tide?")

    press(page, "Resume")
    assert reply.result().status_code == 200
    if not way.is_bridged:  # its Request tab has nothing that could change
        open_tab(page, tab)
    expect(view).to_contain_text(first)
    press(page, "Replay")
    expect(view).to_contain_text(second)
    photograph()
    press(page, "Revert")
    expect(view).to_contain_text(first)


@pytest.mark.parametrize("width", [1280, 1440])
def test_a_mistake_typed_key_by_key_leaves_the_old_settings_and_gives_the_reason(
    page, web, upstream, photograph, width
):
    resize(page, width)
    upstream.always(Text("Six."))
    web.set(toolbridge_to="chat/old").raise_for_status()
    page.locator("header").get_by_text("Options", exact=True).click()
    press(page, "Edit Options")

    def answerer():
        return post(web, body("new")).headers["x-toolbridge-upstream"]

    retype(page, "toolbridge_to", "chat:gpt")
    assert answerer() == "chat/old"
    reason = page.locator(".modal-body .text-danger")
    assert eventually(lambda: web.api.get("/options").json()["toolbridge_to"]["value"] == "chat/old", 10)
    assert 'the old settings stay. toolbridge_to: "chat:gpt"' in web.log
    expect(reason).to_contain_text('"chat:gpt" is not an upstream')
    expect(page.locator("input[name=toolbridge_to]")).to_have_value("chat:gpt")
    photograph()
    assert answerer() == "chat/old"

    retype(page, "toolbridge_to", "chat/gpt")
    assert eventually(lambda: answerer() != "chat/old", 10)
    assert answerer() == "chat/gpt"
    expect(reason).to_have_count(0)

    retype(page, "toolbridge_config", "tb.toml")
    expect(reason).to_contain_text("tb.toml: cannot be read")
    assert answerer() == "chat/gpt"


def test_markup_in_a_prompt_and_a_reply_shows_as_text(page, web, upstream):
    markup = "<img src=x><b>bold</b>&lt;"
    upstream.enqueue(Response(wire.error("chat", markup), 503), Text(markup), Text(markup))
    post(web, body("fallback", markup, stream=True, system="Be brief."))
    post(web, body(f"claude-{markup}", markup, stream=True, tools=[{"name": markup, "input_schema": {}}]))

    expect(rows(page).last).to_contain_text(markup)
    expect(rows(page).locator("img, b")).to_have_count(0)
    rows(page).first.click()

    for tab in ("Response", "Request"):
        view = open_tab(page, tab)
        expect(view).to_contain_text(markup)
        expect(view.locator("img, b")).to_have_count(0)


def test_the_search_box_takes_the_documented_filters(page, web, upstream):
    upstream.enqueue(SEARCHED, BUSY, BUSY)
    post(web, search_body())
    for model in ("chat", "chat", "unknown"):
        post(web, body(model))
    page.get_by_text("Flow List", exact=True).click()

    for expression, count in {
        "~marked": 3,
        "~comment ^refused": 1,
        "~hs x-toolbridge-": 4,
        "~comment ^failed": 2,
        "~comment read_file": 1,
        "~b tide": 4,
        "~comment 🔍": 1,
        "": 4,
    }.items():
        page.get_by_placeholder("Search").fill(expression)
        expect(rows(page)).to_have_count(count)

    web.set(view_filter="~meta max_tool_calls")
    expect(rows(page)).to_have_count(1)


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
    press(page, "Replay")

    expect(open_tab(page, "Response")).to_contain_text("Noon.")
    assert requests.text(upstream.requests[1].json) == "And low tide?"
