"""The connector for pages, against servers that the tests start on loopback."""

import asyncio
from ipaddress import ip_address

import pytest

from tests.pages.web import page
from tests.support.upstream import Close, Pause, Response, Stall
from toolbridge.model.pages import NoPage
from toolbridge.network import pages
from toolbridge.network.pool import NetworkSettings
from toolbridge.network.proxies import Proxies, Proxy
from toolbridge.network.trust import Trust

LOOPBACK = ip_address("127.0.0.1")


@pytest.fixture
def lookups(monkeypatch):
    """Every name leads to 127.0.0.1, which is admitted. This is the list of the names that were looked up."""
    asked = []

    async def resolve(host):
        asked.append(host)
        return [LOOPBACK]

    monkeypatch.setattr(pages, "resolve", resolve)
    monkeypatch.setattr(pages, "is_public", lambda address, own: address == LOOPBACK)
    return asked


def get(url, seconds=10, **settings):
    """The body, or the NoPage."""

    async def read():
        try:
            async with pages.get_page(url, NetworkSettings(**settings), seconds) as reply:
                return await reply.read()
        except NoPage as failure:
            return failure

    return asyncio.run(read())


def test_under_the_real_rule_a_server_on_loopback_is_never_asked(upstream):
    assert get(f"{upstream.url}/").code == "url_not_allowed"
    assert upstream.requests == []


def test_it_connects_to_the_address_that_it_checked_and_keeps_no_cookie(upstream, lookups):
    upstream.always(page("Hello.", set_cookie="who=me"))
    url = f"http://tides.example:{upstream.port}/a%20b?c=d"

    assert [get(url), get(url)] == [b"Hello.", b"Hello."]

    assert lookups == ["tides.example"] * 2
    second = upstream.requests[1]
    assert (second.path, second.headers["host"]) == ("/a%20b?c=d", f"tides.example:{upstream.port}")
    assert {name.lower() for name in second.headers} <= {
        "host",
        "user-agent",
        "accept",
        "accept-encoding",
        "connection",
    }


def test_a_certificate_is_verified_whatever_the_settings_say(start_upstream, authority, lookups, tmp_path):
    server = start_upstream(tls=authority.server_context("tides.example"))
    server.always(page("Hello."))
    unusable = tmp_path / "client.pem"
    unusable.write_text("Loading this as a client certificate would fail.")
    trusting = Trust(extra_file=str(authority.certificate), verify=False, client_certificates=str(unusable))

    assert "certificate" in get(f"https://tides.example:{server.port}/", trust=Trust(verify=False)).reason
    assert "certificate" in get(f"https://moon.example:{server.port}/", trust=trusting).reason
    assert get(f"https://tides.example:{server.port}/", trust=trusting) == b"Hello."


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_behind_a_proxy_only_a_host_that_is_exempt_from_it_is_opened(upstream, lookups, scheme):
    upstream.always(page("Hello."))
    proxy = Proxy.parse("HTTP_PROXY", f"{scheme}://127.0.0.1:{upstream.port}")
    proxies = Proxies({"http": proxy}, exempt=("moon.example",))

    assert get(f"http://tides.example:{upstream.port}/", proxies=proxies).code == "unavailable"
    assert (lookups, upstream.requests) == ([], [])
    assert get(f"http://moon.example:{upstream.port}/", proxies=proxies) == b"Hello."


@pytest.mark.parametrize("answer", [Stall(), Response([b"More. ", Pause(0.02)] * 500)], ids=["silent", "dripping"])
def test_a_slow_page_is_stopped(upstream, lookups, answer):
    upstream.enqueue(answer)

    assert get(f"{upstream.url}/", seconds=0.2).reason == "it took too long"


def test_a_page_that_breaks_off_is_no_page(upstream, lookups):
    upstream.enqueue(Response([b"Half of", Close()]))

    assert get(f"{upstream.url}/").code == "url_not_accessible"
