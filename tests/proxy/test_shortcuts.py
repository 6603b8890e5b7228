"""Where the bridge takes a shorter way than mitmproxy, both sides get the same bytes, and addons the same hooks."""

import os
import re
import shutil
from contextlib import ExitStack
from http.client import HTTPException
from pathlib import Path

import pytest

from tests.faults.client import PAIRS, PATIENCE, ask
from tests.faults.multiplexed import INTERCEPT, Multiplexed
from tests.support import wire
from tests.support.bridge import Bridge, eventually, route, upstream_table
from tests.support.samples import ROOT
from tests.support.script import Call, Reasoning, Text
from tests.support.upstream import Pause, Response, Upstream

# Each part is one delta, so the bytes do not depend on which events share a read.
SCRIPT = [Reasoning("Hmm."), Text("Héllo."), Call("read", {})]
FLOW_HOOKS = ["requestheaders", "request", "responseheaders", "response"]
LONG = "A line of a long file.\n" * 30_000


@pytest.fixture(scope="module")
def servers(authority):
    with Upstream() as plain, Upstream(tls=authority.server_context()) as secure:
        yield {"plain": plain, "tls": secure}


@pytest.fixture(scope="module")
def bridges(tmp_path_factory, authority, servers):
    """The bridge with its shortcuts, and without."""
    settings = INTERCEPT
    for kind, server in servers.items():
        for protocol in wire.PROTOCOLS:
            name = f"{kind}-{protocol}"
            settings += upstream_table(name, server, protocol) + route(name, name)
    witness = ["-s", Path(__file__).with_name("meddler.py"), "-s", Path(__file__).with_name("witness.py")]
    trust = {"ssl_verify_upstream_trusted_ca": authority.certificate}
    with ExitStack() as stack:
        yield [
            stack.enter_context(
                Bridge(tmp_path_factory.mktemp("bridge"), authority, settings, options=trust, arguments=scripts)
            )
            for scripts in (witness, [*witness, "--set", "toolbridge_shortcuts=false"])
        ]


def witnessed(bridge):
    """All since the last time, once the client's connection has closed."""
    file = bridge.folder / "witnessed"
    assert eventually(lambda: "client_disconnected" in file.read_text(), PATIENCE)
    notes = file.read_text().split()
    file.unlink()
    return notes


def timeless(body):
    return re.sub(rb'("created(_at)?":)\d+', rb"\1", body)


def paced(protocol):
    steps = [step for event in wire.stream(protocol, SCRIPT) for step in (event, Pause(0.001))]
    return Response(steps, headers={"x-request-id": "one"})


@pytest.mark.parametrize(("client", "protocol"), PAIRS)
@pytest.mark.parametrize("kind", ["plain", "tls"])
@pytest.mark.parametrize("entry", ["base-url", "json", "http2"])
def test_the_stock_path_gives_the_same_bytes_and_hooks(bridges, servers, authority, entry, kind, client, protocol):
    server, model, seen = servers[kind], f"{kind}-{protocol}", []
    server.always(paced(protocol))
    for bridge in bridges:
        if entry == "http2":
            with Multiplexed(bridge, authority) as multiplexed:
                reply = multiplexed.receive(multiplexed.send(client, model, LONG))
        else:
            reply = ask(bridge, client, model, LONG, stream=entry != "json")
        assert reply.answer == "Héllo."
        sent, body = server.requests.pop(), timeless(reply.body)
        hooks = witnessed(bridge)
        assert [hook for hook in hooks if hook in FLOW_HOOKS] == FLOW_HOOKS
        seen.append([sent.path, sent.headers.items(), sent.body, reply.headers | {"date": ""}, body, hooks])
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("order", "outcome"),
    [
        *((f"{action} {hook}", "Héllo.") for action in ("sleep", "intercept", "fail", "toggle") for hook in FLOW_HOOKS),
        ("mark responseheaders", "Héllo."),
        ("shout responseheaders", "HéLLO."),
        ("answer request", ""),
        ("kill request", None),
        ("kill responseheaders", None),
    ],
)
def test_another_addon_has_the_same_effect_on_either_path(bridges, servers, order, outcome):
    servers["plain"].always(paced("chat"))
    seen = []
    for bridge in bridges:
        try:
            reply = ask(bridge, "messages", "plain-chat", headers={"x-meddle": order})
        except (OSError, HTTPException):
            seen.append([None, witnessed(bridge)])
        else:
            seen.append([reply.text, witnessed(bridge), reply.status, reply.headers, timeless(reply.body)])
    assert seen[0] == seen[1]
    assert seen[0][0] == outcome


MARKER = """
import gc

def responseheaders(flow):
    flow.response.headers["x-version"] = "{}"
    flow.response.headers["x-frozen"] = str(gc.get_freeze_count())
"""


def test_reloaded_scripts_get_their_hooks_and_freeze_nothing_more_even_under_python_o(start_bridge, upstream, tmp_path):
    """What is frozen is never collected, and by then that would be flows."""
    ours, marker = shutil.copy(ROOT / "addons/toolbridge/proxy/script.py", tmp_path), tmp_path / "marker.py"
    marker.write_text(MARKER.format("old"))
    settings = upstream_table("chat", upstream) + route("chat")
    bridge = start_bridge(settings, script=ours, arguments=["-s", marker], env={"PYTHONOPTIMIZE": "1"})
    upstream.always(SCRIPT)
    before = ask(bridge, "messages", "any")

    marker.write_text(MARKER.format("newer"))
    os.utime(ours)
    assert eventually(lambda: bridge.log.count("Loading script") == 5, PATIENCE)
    after = ask(bridge, "messages", "any")

    assert [(each.answer, each.headers["x-version"]) for each in (before, after)] == [
        ("Héllo.", "old"),
        ("Héllo.", "newer"),
    ]
    assert int(after.headers["x-frozen"]) <= int(before.headers["x-frozen"])
