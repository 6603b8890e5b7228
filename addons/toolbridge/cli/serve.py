"""`toolbridge serve`: a bridge in the foreground, and the lines that point each client at it."""

import shlex
import sys

from toolbridge.cli.bridge import Bridge, started
from toolbridge.cli.clients import Access, Launch, claude, codex, sdk
from toolbridge.cli.setup import Setup, say
from toolbridge.config.credentials import PLACEHOLDER


def serve(setup: Setup, web: bool, arguments: list[str], as_json: bool = False) -> int:
    """Run the bridge until it is stopped. `arguments` go to mitmproxy. With `as_json`, only JSON lines are printed."""
    if setup.no_routes:
        say(setup.no_routes)  # it can still show the traffic that it passes on
    options = setup.options | {"toolbridge_log_json": "true" if as_json else None}
    with started(options, arguments, web, sys.stdout) as bridge:
        if not as_json:
            print("", *_instructions(setup, bridge), "# Ready. Ctrl-C stops the bridge.", sep="\n\n", flush=True)
        return bridge.process.wait()


def _instructions(setup: Setup, bridge: Bridge) -> list[str]:
    variable = setup.router.settings.client_key_env
    trust = dict.fromkeys(("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"), bridge.certificate)
    if not bridge.address:
        return [_paragraph("Clients must trust the bridge's certificate", Launch(trust))]
    as_proxy = Launch({"HTTPS_PROXY": bridge.url} | trust)
    if setup.no_routes:  # a base URL would lead to nothing but errors
        return [_paragraph("To watch what clients send to their default URLs", as_proxy)]
    access = Access(setup.router, bridge.url, f"${variable}" if variable else PLACEHOLDER)
    return [
        _paragraph("Claude Code", claude(access), "claude"),
        _paragraph("Codex", codex(access), "codex"),
        _paragraph("Anthropic's, OpenAI's and Google's SDKs", Launch(sdk(access).env)),
        _paragraph("Or leave the clients at their default URLs", as_proxy),
    ]


def _paragraph(title: str, launch: Launch, program: str | None = None) -> str:
    """A title, the notes, and a shell line that starts `program` or else exports the variables."""
    env = [f"{name}={_for_the_shell(value)}" for name, value in launch.env.items()]
    words = [*env, shlex.join([program, *launch.flags])] if program else ["export", *env]
    return "\n".join([f"# {title}", *(f"#   Note: {note}" for note in launch.notes), " ".join(words)])


def _for_the_shell(value: str) -> str:
    """Quote a value. The bridge's own key is given as `$VARIABLE`, for the shell to expand, and is never printed."""
    return f'"{value}"' if value.startswith("$") else shlex.quote(value)
