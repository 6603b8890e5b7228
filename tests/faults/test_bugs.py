"""A bug in the bridge costs one request an error. Nothing untranslated is sent, and other requests go on."""

import threading
from pathlib import Path

import pytest

from tests.faults.client import PATIENCE, connect, receive, send
from tests.faults.multiplexed import INTERCEPT, Multiplexed
from tests.faults.servers import OPENING, WHOLE, interrupted
from tests.support.bridge import Bridge, eventually, route_per_profile
from tests.support.script import Text
from tests.support.upstream import Close, Pause, Stall, Upstream

BEFORE_SENDING = [
    "proxy.stream claim 1",
    "proxy.claims Claim.incoming 1",
    "exchange.reception _parse 1",
    "exchange.outgoing apply_rules 1",
    "exchange.headers for_upstream 1",
    "config.credentials Keyring.credential 1",
    "network.pool Pool.open 1",
    "network.connections Connector.connect 1",
]
AFTER_SENDING = [
    "exchange.headers for_client 1",
    "network.pool Reply.read 1",
    "proxy.live_reply LiveReply.drain 1",
    "wire.sse Parser.feed 1",
    "protocols.base.writing ReplyWriter.write 1",
    "wire.sse encode 1",
    "wire.sse encode 2",
    "exchange.client ClientReply._respond 1",
]


@pytest.fixture(scope="module")
def vendor():
    """Where the clients believe that they are sending their requests."""
    with Upstream() as server:
        yield server


@pytest.fixture(scope="module")
def fragile(tmp_path_factory, authority, shared_upstream):
    settings = "keep_alive = 0.5\n" + INTERCEPT.replace("]", ', "127.0.0.1"]') + route_per_profile(shared_upstream)
    arguments = ["-s", Path(__file__).with_name("saboteur.py")]
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, arguments=arguments) as running:
        yield running


def plant(bridge, bug):
    order = bridge.folder / "sabotage"
    order.write_text(bug)
    with connect(bridge) as connection:
        connection.connect()
        assert eventually(lambda: not order.exists(), PATIENCE)


def ask_vendor(bridge, vendor, client, profile):
    with connect(bridge) as connection:
        send(connection, client, profile, origin=vendor.url)
        return receive(connection)


@pytest.mark.parametrize("bug", BEFORE_SENDING + AFTER_SENDING)
def test_a_bug_at_any_stage_is_an_error_to_the_client(fragile, upstream, vendor, bug):
    upstream.always(interrupted(Stall()))
    for client, profile in [("messages", "responses"), ("responses", "chat"), ("chat", "messages")]:
        earlier = len(fragile.log)
        plant(fragile, bug)
        reply = ask_vendor(fragile, vendor, client, profile)
        assert "internal error (ZeroDivisionError)" in reply.error
        assert not reply.finished
        assert vendor.requests == []
        assert bug in AFTER_SENDING or upstream.requests == []
        assert "ZeroDivisionError: planted" in fragile.log[earlier:]


@pytest.mark.parametrize("bug", ["exchange.client ClientReply.keep_alive 1", "exchange.exchange Exchange.wake 1"])
def test_a_bug_in_a_timer_is_an_error_to_the_client(fragile, upstream, vendor, bug):
    upstream.enqueue(interrupted(Stall()))
    plant(fragile, bug)
    assert "internal error" in ask_vendor(fragile, vendor, "messages", "chat").error
    assert upstream.requests[0].peer_closed()


@pytest.mark.parametrize("bug", ["exchange.client ClientReply.fail 1", "exchange.report Report.saved 1"])
@pytest.mark.parametrize("answer", [Close(), interrupted(Close())], ids=["before-content", "after-content"])
def test_a_bug_in_reporting_a_failure_does_not_leave_the_client_waiting(fragile, upstream, authority, bug, answer):
    upstream.enqueue(answer)
    plant(fragile, bug)
    with Multiplexed(fragile, authority) as client:
        reply = client.receive(client.send("messages", "chat"))
    assert b"message_stop" not in reply.body


@pytest.mark.parametrize(
    "bug", ["proxy.claims Claim.incoming 1", "exchange.outgoing apply_rules 1", "wire.sse Parser.feed 1"]
)
def test_a_bug_leaves_the_other_requests_of_its_connection_running(fragile, upstream, authority, bug):
    go_on = threading.Event()
    upstream.enqueue(interrupted(Pause(go_on)), Text(WHOLE))
    with Multiplexed(fragile, authority) as client:
        bystander = client.send("responses", "chat")
        client.read_until(lambda: OPENING.encode() in client.replies[bystander].body)
        plant(fragile, bug)
        assert "internal error" in client.receive(client.send("responses", "chat")).error
        go_on.set()
        assert client.receive(bystander).answer == WHOLE
