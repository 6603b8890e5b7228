"""Silence ends in an error that names the setting to raise."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import offline
from tests.faults.client import PAIRS, Reply, ask, question
from tests.faults.multiplexed import Multiplexed
from tests.faults.servers import OPENING, halves, interrupted
from tests.support.bridge import Bridge
from tests.support.upstream import Stall
from toolbridge.exchange.commands import DropUpstream, Head, Respond, SendClient, SendUpstream


@pytest.fixture(scope="module")
def impatient(tmp_path_factory, authority, routes):
    """mitmproxy's own limit on silence is the shorter one here, as it is for anyone who raises `timeout`."""
    settings = f"timeout = 2.5\nconnect_timeout = 2\n{routes}"
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, options={"tcp_timeout": 2}) as running:
        yield running


def ask_every_pair(bridge, **options):
    with ThreadPoolExecutor(len(PAIRS)) as pool:
        return list(pool.map(lambda pair: ask(bridge, *pair, **options), PAIRS))


def test_an_upstream_that_sends_no_headers_times_out_and_is_hung_up_on(impatient, upstream):
    upstream.always(Stall())
    for reply in ask_every_pair(impatient, stream=False):
        assert (reply.status, reply.code) == (504, "upstream_timeout")
        assert "silent for 2.5 s" in reply.error
        assert "`timeout`" in reply.error
    assert [request.peer_closed() for request in upstream.requests] == [True] * len(PAIRS)


def test_a_stall_in_mid_stream_ends_in_an_error_event(impatient, upstream):
    upstream.always(interrupted(Stall()))
    for reply in ask_every_pair(impatient):
        assert (reply.text, reply.finished) == (OPENING, False)
        assert "silent for 2.5 s" in reply.error
    assert [request.peer_closed() for request in upstream.requests] == [True] * len(PAIRS)


def test_time_also_runs_for_a_client_in_a_tunnel(impatient, upstream, authority):
    upstream.always(interrupted(Stall()))
    with Multiplexed(impatient, authority) as client:
        for stream in [client.send(*pair) for pair in PAIRS]:
            assert "silent for 2.5 s" in client.receive(stream).error


def test_a_tls_handshake_that_never_ends_meets_the_connect_timeout(impatient):
    reply = ask(impatient, "messages", "deaf-tls")
    assert (reply.status, reply.code) == (504, "upstream_timeout")
    assert "connect_timeout" in reply.error


def test_an_upstream_that_never_reads_a_large_request_times_out(impatient):
    reply = ask(impatient, "messages", "deaf", "x" * 20_000_000)
    assert (reply.status, reply.code) == (504, "upstream_timeout")


def wait_out(exchange):
    """The time of the end, and the commands until then, when nothing more comes from the upstream."""
    commands = []
    while not exchange.done:
        now = exchange.wake_at
        commands += exchange.wake(now)
    return now, commands


def as_reply(commands):
    [head] = [command for command in commands if isinstance(command, Respond)]
    data = b"".join(command.data for command in commands if isinstance(command, SendClient))
    return Reply(head.status, head.headers, head.body or data)


@pytest.mark.parametrize(("client", "profile"), PAIRS)
def test_keep_alives_fill_the_silence_and_do_not_put_off_the_timeout(client, profile):
    exchange = offline.start(client, question(client, "any"), profile)
    exchange.start(0)
    ended, commands = wait_out(exchange)
    assert ended == 600
    assert sum(isinstance(command, SendClient) for command in commands) == 600 / 15
    assert DropUpstream(0, cancel=True) in commands
    assert "silent for 600 s" in as_reply(commands).error


@pytest.mark.parametrize(("client", "profile"), PAIRS)
def test_the_timeout_counts_from_the_last_byte_so_a_long_reply_is_not_cut(client, profile):
    exchange = offline.start(client, question(client, "any"), profile)
    commands = exchange.start(0) + exchange.receive(0, Head(200, {}), 0)
    before, after = halves(profile)
    for number, event in enumerate(before + after, 1):
        commands += exchange.wake(number * 599) + exchange.receive(0, event, number * 599)
        if exchange.done:
            break
    assert as_reply(commands).answer.startswith(OPENING)


@pytest.mark.parametrize("stream", [False, True])
def test_a_timeout_falls_back_whether_or_not_keep_alives_have_reached_the_client(stream):
    settings = offline.settings("chat").replace('"main/upstream-model"', '["main/first", "main/second"]')
    exchange = offline.start("messages", question("messages", "any", stream=stream), settings)
    exchange.start(0)
    _, commands = wait_out(exchange)
    assert any(isinstance(command, SendUpstream) for command in commands)
