"""The actions and options of the `toolbridge` command."""

import argparse
import signal
import sys
from importlib.metadata import version
from pathlib import Path

from toolbridge.cli import run, serve
from toolbridge.cli.process import Process
from toolbridge.cli.setup import Problem, Setup, default_path, say
from toolbridge.engines import ENGINES
from toolbridge.protocols import PROTOCOLS

_EXAMPLES = """examples:
  toolbridge demo
  toolbridge run --to openai/gpt-5.5 claude
  toolbridge run --to anthropic/claude-opus-5 codex --search
  toolbridge run --to ollama/qwen3-coder --search tavily claude
  toolbridge serve --web --to ollama/qwen3-coder
  toolbridge check --live --to ollama/qwen3-coder
  toolbridge check --to deepseek/deepseek-chat request.json"""
_SEARCH_HELP = f"runs web search: {', '.join(ENGINES)} or an UPSTREAM/MODEL. Repeat it for fallbacks."
_WINDOW_HELP = "the model's context window, if its server does not tell it"


def main(process: Process | None) -> int:
    """Run the command, with the `process` that was started for `run`. What the user can fix ends in a message."""
    parser = make_parser()
    given, others = parser.parse_known_args()
    if others and given.action != "serve":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    _exit_on_signals()
    try:
        return _perform(parser, given, others, process)
    except Problem as problem:
        say(problem)
        return problem.status
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1


def _exit_on_signals() -> None:
    """Turn the signals that would end the command on the spot into an exit, so that it stops its bridge first."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: sys.exit(128 + received))


def _perform(
    parser: argparse.ArgumentParser, given: argparse.Namespace, others: list[str], process: Process | None
) -> int:
    match given.action:
        case "demo":
            from toolbridge.cli import demo  # slow to import

            return demo.demo()
        case "run":
            command = given.command[1:] if given.command[:1] == ["--"] else given.command
            if not command:
                raise Problem("name the command to run, as in `toolbridge run --to openai/gpt-5.5 claude`.", 2)
            return run.run(_setup(given), command, given.web, given.log, given.set, process)
        case "serve":
            return serve.serve(_setup(given), given.web, others, given.json)
        case "check":
            return _check(given)
        case "script":
            print(Path(__file__).parents[1] / "proxy" / "script.py")
        case _:
            parser.print_help()
    return 0


def _check(given: argparse.Namespace) -> int:
    if given.live and given.request:
        raise Problem("--live sends requests of its own. Leave out the file, or leave out --live.", 2)
    if given.json and not given.live:
        raise Problem("--json goes with --live.", 2)
    if given.live:
        from toolbridge.cli.live import check_live  # slow to import

        return check_live(_setup(given), given.json)

    from toolbridge.cli import check  # slow to import

    if given.request:
        return check.check_request(_setup(given), given.request, given.protocol)
    return check.check_settings(_setup(given))


def _setup(given: argparse.Namespace) -> Setup:
    return Setup.find(given.config, given.to, ",".join(given.search) or None, given.context_window)


def make_parser() -> argparse.ArgumentParser:
    """The commands, with their options and their help."""
    parser = argparse.ArgumentParser(
        "toolbridge",
        description="Lets Claude Code, Codex, Gemini CLI and the SDKs use another vendor's model,\n"
        "or a local one, with their tools still working.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"toolbridge {version('toolbridge')}")
    actions = parser.add_subparsers(dest="action", title="commands", metavar="COMMAND")

    def action(name: str, summary: str, details: str, usage: str = "") -> argparse.ArgumentParser:
        """Add a command. One that is given a `usage` also gets the options for the settings."""
        each = actions.add_parser(name, help=summary, description=details, allow_abbrev=False)
        if usage:
            each.usage = f"%(prog)s [--to UPSTREAM/MODEL] [--search TARGET] [--config FILE] {usage}"
            each.add_argument("--to", metavar="UPSTREAM/MODEL", help="serves every model with no route of its own")
            each.add_argument("--search", metavar="TARGET", action="append", default=[], help=_SEARCH_HELP)
            each.add_argument("--context-window", metavar="TOKENS", type=int, help=_WINDOW_HELP)
            default = str(default_path()).replace("%", "%%")
            each.add_argument("--config", metavar="FILE", type=Path, help=f"the settings (default: {default})")
        return each

    action(
        "demo",
        "see it work, with no key and no network",
        "Sends a web search, a renamed tool and a request that must be refused through the real addon to a scripted "
        "upstream, and shows both sides. Exits with 1 if any of them is wrong.",
    )

    each = action(
        "run",
        "start the bridge and a client that uses it",
        "Starts the bridge on a free loopback port, runs COMMAND against it, and exits as COMMAND does. claude, "
        "codex, gemini, opencode and qwen are set up for the routes. Anything else gets ANTHROPIC_BASE_URL, "
        "OPENAI_BASE_URL, GOOGLE_GEMINI_BASE_URL and placeholder keys. None of your files is changed. At the end it "
        "says which models answered.",
        "[options] COMMAND ...",
    )
    each.add_argument("--web", action="store_true", help="show the traffic in mitmweb")
    each.add_argument("--log", metavar="FILE", type=Path, help="keep the bridge's log in this file")
    each.add_argument("--set", metavar="OPTION=VALUE", action="append", default=[], help="set a mitmproxy option")
    each.add_argument("command", metavar="COMMAND ...", nargs=argparse.REMAINDER, help="the client and its arguments")

    each = action(
        "serve",
        "run the bridge until Ctrl-C",
        "Runs the bridge on 127.0.0.1:8080, prints the lines to paste for each client, and logs one line a request. "
        "An edit of the settings applies at once. Only the API hosts are decrypted. Other options go to mitmproxy, "
        "such as -p PORT, -w FILE, --mode transparent or --set OPTION=VALUE.",
        "[--web] [--json] [mitmproxy options]",
    )
    each.add_argument("--json", action="store_true", help="print only the log, with one JSON object to a line")
    each.add_argument("--web", action="store_true", help="show the traffic in mitmweb")

    each = action(
        "check",
        "explain the settings or a request, or try each model",
        "Validates the settings and prints what each route does with search, limits and names. Given a request, it "
        "prints the body that would be sent, with each notice or refusal. Exits with 1 for a bad setting, a missing "
        "key or a refusal. It sends nothing without --live, which tries each target, or only that of --to, with about "
        "a dozen small requests, and exits with 1 if tool calls do not work.",
        "[--live [--json] | [--protocol NAME] REQUEST.json]",
    )
    each.add_argument("--live", action="store_true", help="try tools, images, schemas and search on each target")
    each.add_argument("--json", action="store_true", help="print the result of --live as JSON, with no key in it")
    each.add_argument("--protocol", choices=list(PROTOCOLS), help="the request's protocol (default: a guess)")
    each.add_argument("request", metavar="REQUEST.json", nargs="?", type=Path, help="a request body, or - for stdin")

    action(
        "script",
        "print the addon's path, for mitmdump -s",
        'Prints the path of the addon, as in: mitmdump -s "$(toolbridge script)" --listen-host 127.0.0.1',
    )
    return parser
