"""The rule on addresses, as a function and with a fake resolver. Nothing here makes a connection."""

import asyncio
import socket
from ipaddress import ip_address

import pytest

from toolbridge.model.pages import NoPage
from toolbridge.network import pages
from toolbridge.network.addresses import is_public, own_addresses

NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 100.100.100.200
    169.254.169.254 168.63.129.16 192.0.0.192 192.0.2.1 192.88.99.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fec0::1 fc00::1 fd00:ec2::254 ff02::1 ff0e::1 2001:db8::1 3fff::1 2001::1 2002:a00:1::
    ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:127.0.0.1 ::ffff:0:a00:1 64:ff9b::10.0.0.1 64:ff9b:1::1
""".split()  # noqa: SIM905
PUBLIC = ["93.184.216.34", "172.32.0.1", "100.128.0.1", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]


def test_only_addresses_on_the_open_internet_are_public():
    assert [text for text in NOT_PUBLIC + PUBLIC if is_public(ip_address(text), own=())] == PUBLIC


def test_this_machines_own_addresses_are_not_public():
    own = {ip_address("93.184.216.34"), ip_address("2606:2800:220:1::1")}

    assert [text for text in PUBLIC if is_public(ip_address(text), own)] == ["172.32.0.1", "100.128.0.1"]
    assert ip_address("127.0.0.1") in own_addresses()


def check(monkeypatch, *answers):
    async def resolve(host):
        if not answers:
            raise socket.gaierror
        return [ip_address(answer) for answer in answers]

    monkeypatch.setattr(pages, "resolve", resolve)
    monkeypatch.setattr(pages, "own_addresses", lambda: {ip_address("172.32.0.1")})
    return asyncio.run(pages.public_addresses("tides.example"))


def test_a_host_whose_addresses_are_all_public_passes(monkeypatch):
    answers = ["93.184.216.34", "2606:2800:220:1::1"]

    assert list(map(str, check(monkeypatch, *answers))) == answers


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        (["93.184.216.34", "10.0.0.1"], "url_not_allowed"),
        (["172.32.0.1"], "url_not_allowed"),
        ([], "url_not_accessible"),
    ],
)
def test_a_host_is_refused_if_any_address_is_not_public_or_it_has_none(monkeypatch, answers, code):
    with pytest.raises(NoPage) as refusal:
        check(monkeypatch, *answers)

    assert refusal.value.code == code
