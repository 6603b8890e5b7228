"""`toolbridge run`: a bridge that lasts as long as one command."""

import os
import shutil
import signal
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

from toolbridge.cli.bridge import Bridge, as_flags, in_background
from toolbridge.cli.clients import CLIENTS, Access, Launch, sdk
from toolbridge.cli.preflight import Preflight
from toolbridge.cli.process import Process
from toolbridge.cli.setup import Problem, Setup, say
from toolbridge.cli.summary import summary
from toolbridge.config.credentials import PLACEHOLDER
from toolbridge.config.routing import Router
from toolbridge.model.text import printable

_VENDOR_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY")
_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")


def run(
    setup: Setup, command: list[str], web: bool, log: Path | None, options: list[str], process: Process | None
) -> int:
    """Run a command against a bridge of its own, and return the command's exit status."""
    program = shutil.which(command[0])
    if not program:
        raise Problem(f'"{command[0]}" is not a command on your PATH. Install it, or give its whole path.', 127)
    setup.require_routes()
    setup.require_keys()
    router, arguments = setup.router, command[1:]
    variable = router.settings.client_key_env
    key = os.environ[variable].strip() if variable else PLACEHOLDER

    set_up = CLIENTS.get(Path(program).stem.lower(), sdk)
    access = Access(router, "", key, program=program, has_chosen_target=bool(setup.to))
    planned = set_up(access, arguments)
    # An option of mitmproxy's may name a proxy or an authority, which only the bridge would heed.
    preflight = Preflight([*router.targets(), *planned.targets], asks_remote=not options)

    ours = setup.options | {"web_port": _free_port() if web else None, "toolbridge_warm_up": "true"}
    with in_background(ours, as_flags(options), web, log, process) as bridge:
        if not bridge.address:
            raise Problem("`run` needs mitmproxy's regular or upstream mode. Use `serve` for the others.")
        preflight.check(planned.targets, planned.needs)
        launch = set_up(replace(access, url=bridge.url, informed=preflight.informed, folder=bridge.folder), arguments)
        _introduce(router, launch, bridge, keeps_log=log is not None)
        saved_model = launch.saved_model()
        if launch.arguments is not None:
            arguments = launch.arguments
        status = _wait_for([program, *launch.flags, *arguments], _inherited(router) | launch.env)
        _sum_up(bridge)
        _warn_of_saved_pick(saved_model, launch.saved_model())
        return status


def _introduce(router: Router, launch: Launch, bridge: Bridge, keeps_log: bool) -> None:
    """Say where requests will go, what the routes lose, and where to look."""
    for route in router.routes:
        search = f", with search by {', then '.join(route.search)}" if route.search else ""
        say(f"{route.model} -> {', then '.join(route.to)}{search}")
    for note in dict.fromkeys([*router.warnings(), *launch.notes]):
        say(note)
    for proxy in bridge.proxies:
        say(f"upstreams are reached through the proxy {proxy}.")
    say(f"the log is {bridge.log}" + ("" if keeps_log else " until the command ends. --log FILE keeps it."))
    if bridge.web_url:
        say(f"mitmweb is at {bridge.web_url}")


def _sum_up(bridge: Bridge) -> None:
    """Stop the bridge, and say what it did."""
    assert bridge.log
    has_ended_early = bridge.process.poll() is not None
    for paragraph in summary(bridge.finish()):
        say(paragraph)
    if has_ended_early:
        last_lines = bridge.log.read_text(errors="replace").splitlines()[-10:]
        say("\n".join(["the bridge ended early. Its log ends:", *last_lines]))


def _warn_of_saved_pick(before: object, after: object) -> None:
    """Clients save what is picked with /model in the user's own settings, where a target's name would break them."""
    if after != before and isinstance(after, str) and "/" in after:
        say(
            f'the client saved "{printable(after)}" as its default model, which works only through the bridge. '
            "Choose another with /model when you next start it without."
        )


def _inherited(router: Router) -> dict[str, str]:
    """The user's environment, less the keys that only the bridge needs, and with loopback exempt from any proxy."""
    keys = {*_VENDOR_KEYS, *(name for target in router.reached() for name in target.connection.key_variables)}
    for table in router.settings.upstreams.values():
        named = table.get("api_key_env", [])
        keys.update([named] if isinstance(named, str) else named)
    env = {name: value for name, value in os.environ.items() if name not in keys}
    exempt = [host.strip() for name in ("no_proxy", "NO_PROXY") for host in env.get(name, "").split(",")]
    hosts = "*" if "*" in exempt else ",".join(dict.fromkeys(filter(None, [*exempt, "127.0.0.1", "localhost"])))
    return env | {"no_proxy": hosts, "NO_PROXY": hosts}


def _wait_for(command: list[str], env: dict[str, str]) -> int:
    """Run the client, pass signals on to it, and return its exit status as a shell would give it."""
    client: subprocess.Popen[bytes] | None = None
    early: list[int] = []  # signals that came before it had started

    def pass_on(number: int, _: object) -> None:
        if client is None:
            early.append(number)
        # The terminal has signalled the client too, and clients take a second Ctrl-C as the order to quit.
        elif not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _has_the_terminal()):
            client.send_signal(number)

    for name in _PASSED_ON:
        known = getattr(signal, name, None)
        if known and signal.getsignal(known) != signal.SIG_IGN:  # as under nohup
            signal.signal(known, pass_on)
    client = subprocess.Popen(command, env=env, close_fds=False)  # it may have been given a shell's <(...)
    for number in early:
        client.send_signal(number)
    status = client.wait()
    return 128 - status if status < 0 else status


def _has_the_terminal() -> bool:
    """Whether this process is in the foreground, where the keyboard's signals reach the client too."""
    if os.name != "posix":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _free_port() -> int:
    """mitmweb could take port 0, but would then not know its own address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
