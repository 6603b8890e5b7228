"""A mitmproxy script, loaded after the bridge: it says that start-up is over, and which port the system chose."""

from pathlib import Path

from mitmproxy import ctx


def running():
    ports = [address[1] for address in ctx.master.addons.get("proxyserver").listen_addrs()]
    Path(ctx.options.confdir, "ports").write_text(" ".join(map(str, ports)) + "\n")
