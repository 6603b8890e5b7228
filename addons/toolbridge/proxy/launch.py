"""mitmdump or mitmweb as a child of the `toolbridge` command.

The child says where it listens in one line of JSON on standard output, logs to standard error, and lives only as long
as its standard input is open. It loads no script: mitmproxy watches scripts, and drops one whose file goes missing.
"""

import argparse
import json
import logging
import os
import re
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from mitmproxy import ctx, exceptions, options, tls
from mitmproxy.master import Master
from mitmproxy.proxy import mode_specs
from mitmproxy.tools import cmdline
from mitmproxy.tools import main as tools
from mitmproxy.tools.dump import DumpMaster

from toolbridge.config.redaction import REDACTED
from toolbridge.proxy.addon import install
from toolbridge.proxy.claims import host_name, is_stranger
from toolbridge.proxy.log_format import LogFormat
from toolbridge.proxy.state import State

_LOGIN_IN_MODE = re.compile(r"^(\w+:(?:\w+://)?).*@", re.DOTALL)
_ADVICE_ON_A_BUSY_PORT = re.compile(r"Try specifying a different port by using `--mode .*@(\d+)`")


class LoginCheck:
    """Rejects a proxy's login that is misplaced or ill-formed. mitmproxy does too, but prints it, so this is first."""

    def configure(self, updated: set[str]) -> None:
        login = ctx.options.upstream_auth
        if login and ":" not in login[1:]:
            raise exceptions.OptionsError("Invalid upstream_auth. Write it as USER:PASSWORD.")
        for mode in ctx.options.mode if "mode" in updated else ():
            if "@" in mode and not _is_valid_mode(mode):
                shown = _LOGIN_IN_MODE.sub(rf"\1{REDACTED}@", mode)
                fix = "Give a proxy's login as --set upstream_auth=USER:PASSWORD."
                raise exceptions.OptionsError(f"Invalid proxy mode: {shown}. {fix}")


def _is_valid_mode(mode: str) -> bool:
    try:
        mode_specs.ProxyMode.parse(mode)
    except ValueError:
        return False
    return True


class PrivateFiles:
    """Lets only the user read what the bridge writes, since saved flows hold whole conversations."""

    def configure(self, updated: set[str]) -> None:
        """The umask is too late for the file of `-w`, which is open by now, and for a file that was there before."""
        for name in (ctx.master.addons.get("save").current_path, ctx.options.hardump):
            if name and os.path.isfile(name):  # and not a device, such as /dev/stdout
                with suppress(PermissionError):  # it is another user's
                    os.chmod(name, 0o600)

    def running(self) -> None:
        os.umask(0o077)  # only now, so that the public certificate stays readable


class OnlyApiHosts:
    """Leaves every other host's traffic encrypted. mitmproxy's `allow_hosts` could not follow a change of settings."""

    def __init__(self, state: State) -> None:
        self._state = state

    def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        client, address = data.context.client, data.context.server.address
        if not address or isinstance(client.proxy_mode, mode_specs.ReverseMode) or is_stranger(client):
            return  # it is for the bridge itself, or is about to be refused
        names = {host_name(address[0]), host_name(data.client_hello.sni or "")}
        if names.isdisjoint(self._state.router.hosts):
            data.ignore_connection = True


class Parent:
    """Tells the `toolbridge` command when the bridge is ready, and stops the bridge when the command ends."""

    def __init__(self) -> None:
        self.was_killed = False

    def follow(self, master: Master) -> None:
        """Wait for the command's end. One that can still clean up after itself writes a byte first."""
        self.was_killed = not os.read(0, 1)
        with suppress(RuntimeError):  # the event loop has already closed
            master.shutdown()

    def running(self) -> None:
        servers = ctx.master.addons.get("proxyserver").servers
        direct = (mode_specs.RegularMode, mode_specs.UpstreamMode)
        addresses = [
            address[:2] for server in servers if isinstance(server.mode, direct) for address in server.listen_addrs
        ]
        proxies = ctx.master.addons.get("toolbridge").state.pool.settings.proxies.by_scheme.values()
        ready = {
            "address": next(iter(addresses), None),
            "web_url": getattr(ctx.master, "web_url", None),
            "certificate": str(Path(ctx.options.confdir, "mitmproxy-ca-cert.pem").expanduser().absolute()),
            "proxies": list(dict.fromkeys(str(proxy) for proxy in proxies if proxy.url)),
        }
        with suppress(BrokenPipeError):  # the command has already ended
            os.write(1, f"{json.dumps(ready)}\n".encode())


def _is_news(record: logging.LogRecord) -> bool:
    """mitmproxy's lines about each connection are shown only when asked for."""
    return record.levelno >= logging.WARNING or ctx.options.termlog_verbosity == "debug" or ctx.options.proxy_debug


def _advise_on_port(record: logging.LogRecord) -> bool:
    """On a busy port mitmproxy suggests `--mode`, where the command's help and docs have `-p`."""
    if isinstance(record.msg, str):
        record.msg = _ADVICE_ON_A_BUSY_PORT.sub(r"Stop the program that has this port, or pass -p \1", record.msg)
    return True


def _filters(arguments: argparse.Namespace) -> dict[str, str]:
    """The options that mitmdump sets from a filter at the end of its command line."""
    if not arguments.filter_args:
        return {}
    return dict.fromkeys(("save_stream_filter", "readfile_filter", "dumper_filter"), " ".join(arguments.filter_args))


def _run(tool: str, parent: Parent) -> None:
    """Run mitmdump or mitmweb as its own command would, with the bridge among its built-in addons."""
    if tool == "mitmweb":
        from mitmproxy.tools.web.master import WebMaster  # slow to import

        stock: type[Master] = WebMaster
    else:
        stock = DumpMaster

    class BridgeMaster(stock):  # type: ignore[valid-type, misc]
        def __init__(self, settings: options.Options) -> None:
            super().__init__(settings)
            self.addons.chain[:0] = [self.addons.register(LogFormat()), self.addons.register(LoginCheck())]
            bridge = install(self, is_under_command=True)
            self.addons.add(OnlyApiHosts(bridge.state), PrivateFiles(), parent)
            threading.Thread(target=parent.follow, args=[self], daemon=True).start()

    if tool == "mitmweb":
        tools.run(BridgeMaster, cmdline.mitmweb, sys.argv[1:])
    else:
        tools.run(BridgeMaster, cmdline.mitmdump, sys.argv[1:], _filters)


def main(tool: str, scratch: str, *arguments: str) -> None:
    """`scratch` is the parent's temporary folder, if it has one."""
    sys.stdout = sys.stderr
    sys.argv = [tool, *arguments]
    logging.getLogger("mitmproxy.proxy.server").addFilter(_is_news)
    logging.getLogger("mitmproxy.addons.proxyserver").addFilter(_advise_on_port)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())  # with no traceback, until mitmproxy sets its own handlers
    parent = Parent()
    try:
        _run(tool, parent)
    finally:
        if scratch and parent.was_killed:
            shutil.rmtree(scratch, ignore_errors=True)
