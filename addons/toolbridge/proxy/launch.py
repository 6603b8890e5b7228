"""mitmdump or mitmweb as a child of the `toolbridge` command.

This file is both the child's main module and its last script. The child says where it listens in one line of JSON on
standard output, logs to standard error, and lives only as long as its standard input is open.
"""

import json
import logging
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

from mitmproxy import ctx, tls
from mitmproxy.proxy import mode_specs
from mitmproxy.tools import main as tools

from toolbridge.proxy.claims import is_stranger


def _is_news(record: logging.LogRecord) -> bool:
    """mitmproxy's lines about each connection are shown only when asked for."""
    return record.levelno >= logging.WARNING or ctx.options.termlog_verbosity == "debug" or ctx.options.proxy_debug


def running() -> None:
    servers = ctx.master.addons.get("proxyserver").servers
    direct = (mode_specs.RegularMode, mode_specs.UpstreamMode)
    addresses = [
        address[:2] for server in servers if isinstance(server.mode, direct) for address in server.listen_addrs
    ]
    ready = {
        "address": next(iter(addresses), None),
        "web_url": getattr(ctx.master, "web_url", None),
        "certificate": str(Path(ctx.options.confdir, "mitmproxy-ca-cert.pem").expanduser().absolute()),
    }
    print(json.dumps(ready), file=sys.__stdout__, flush=True)


def tls_clienthello(data: tls.ClientHelloData) -> None:
    """Other hosts stay encrypted. `allow_hosts` could not follow a change of settings."""
    client, address = data.context.client, data.context.server.address
    if not address or isinstance(client.proxy_mode, mode_specs.ReverseMode) or is_stranger(client):
        return  # it is for the bridge itself, or is about to be refused
    names = {name.lower().rstrip(".") for name in (address[0], data.client_hello.sni or "")}
    if names.isdisjoint(ctx.master.addons.get("toolbridge").state.router.hosts):
        data.ignore_connection = True


def main(tool: str, scratch: str, *arguments: str) -> None:
    """`scratch` is the parent's temporary folder, if it has one."""
    orphaned = threading.Event()

    def follow_parent() -> None:
        if not os.read(0, 1):  # a parent that can still clean up says goodbye
            orphaned.set()
        signal.raise_signal(signal.SIGTERM)

    sys.stdout = sys.stderr
    sys.argv = [tool, "-s", str(Path(__file__).with_name("script.py")), *arguments, "-s", __file__]
    logging.getLogger("mitmproxy.addons.script").setLevel(logging.WARNING)
    logging.getLogger("mitmproxy.proxy.server").addFilter(_is_news)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # until mitmproxy sets its own
    try:
        threading.Thread(target=follow_parent, daemon=True).start()
        getattr(tools, tool)()
    finally:
        if scratch and orphaned.is_set():
            shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
