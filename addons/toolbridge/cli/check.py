"""`toolbridge check`: what the settings mean, and what they would do to one request."""

import json
import sys
from codecs import BOM_UTF8
from pathlib import Path

from toolbridge.cli.setup import Problem, Setup, say
from toolbridge.config.credentials import Keyring, uses_login
from toolbridge.config.login import login_path
from toolbridge.config.routing import Destination
from toolbridge.engines import Engine
from toolbridge.exchange.commands import Compute, Computed, Incoming, Inquire, Respond, SendUpstream
from toolbridge.exchange.exchange import Exchange
from toolbridge.model.errors import WRONG_SHAPE
from toolbridge.model.json import Json, Malformed, loads, loads_object
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Profile, Target
from toolbridge.profile.sections import Connection
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.base.interface import Action
from toolbridge.rules.search.ability import SearchTarget, who_searches, why_not

_ONLY_IN_CHAT = {"max_completion_tokens", "reasoning_effort", "response_format", "stop", "stream_options", "n"}
_STAND_IN_MODEL = "gemini-unnamed"  # a Gemini client names its model in the URL, which a file does not have


def check_settings(setup: Setup) -> int:
    """Print what each route does, and then fail if a key is missing."""
    setup.require_routes()
    router = setup.router
    print(f"Settings: {setup.config or 'no file'}\nIntercepts: {', '.join(sorted(router.hosts))}")
    for route in router.routes:
        destination = router.destination(route, route.model)
        print()
        for index, target in enumerate(destination.targets):
            print(f"{route.model} {'falls back to' if index else '->'} {target}")
            for label, fact in _facts(target, destination).items():
                print(f"  {label:10}{fact}")
    sys.stdout.flush()
    for warning in router.warnings():
        say(warning)
    setup.require_keys()
    return 0


def _facts(target: Target, destination: Destination) -> dict[str, str]:
    searchers = destination.search
    profile, tools = target.profile, target.profile.tools
    efforts = "any" if profile.limits.efforts is None else ", ".join(profile.limits.efforts) or "none is sent"
    context, output = (size or "unknown" for size in (profile.limits.context_window, profile.limits.max_output_tokens))
    facts = {
        "upstream": f"{profile.protocol} at {_address(profile.connection)}",
        "search": _search(target, searchers),
        "cached": _cached_search(target, searchers),
        "engines": _engines(searchers),
        "limits": f"context {context}, output {output}, efforts: {efforts}",
        "images": _images(profile, destination.vision),
        "files": "sent as their text" if profile.limits.files is False else "",
        "dropped": ", ".join(profile.body.remove),
        "refused": ", ".join(profile.body.refuse),
        "names": f"up to {tools.max_name_length} characters of {tools.name_pattern.pattern}; others are renamed",
        "aliases": ", ".join(f"{name} as {alias}" for name, alias in profile.tools.tool_aliases.items()),
    }
    return {label: fact for label, fact in facts.items() if fact}


def _images(profile: Profile, vision: Target | None) -> str:
    """What becomes of images, or "" if they are simply sent."""
    described = f"described by {vision}, {_credential(vision.connection)}" if vision else ""
    if profile.limits.images is False:
        return described or "replaced by a line. Set `vision` on the route to have them described."
    if vision and profile.limits.images is None:
        return f"sent; if the model takes none, {described}"
    return ""


def _credential(connection: Connection) -> str:
    if uses_login(connection):
        return f"login from {login_path(connection)}"
    if not connection.api_key_env:
        return "no key"
    variables = ", then ".join(f"${variable}" for variable in connection.key_variables)
    return f"key from {variables} if that is set" if connection.keyless_headers else f"key from {variables}"


def _search(target: Target, searchers: list[SearchTarget]) -> str:
    """Who runs a live search for this target, and what becomes of the search's restrictions."""
    runners = who_searches(WebSearch(), target, searchers)
    if not runners:
        return f"none: {why_not(WebSearch(), target, searchers)}"
    if searchers:
        limit = "is exact"
    elif target.profile.search.limits_search:
        limit = "is sent"
    else:
        limit = "cuts the stream, or is refused beside other tools"
    return f"run by {_in_turn(runners)}; max_uses {limit}; blocked_domains {_block_list(runners)}"


def _block_list(runners: list[SearchTarget]) -> str:
    """What the first of them that takes a block list does with it."""
    for runner in runners:
        if isinstance(runner, Engine):
            return "is exact"
        if runner.profile.search.supports_blocked_domains:
            return "is sent"
    return "is refused"


def _cached_search(target: Target, searchers: list[SearchTarget]) -> str:
    search = WebSearch(live=False)
    runners = who_searches(search, target, searchers)
    if not runners:
        return f"none: {why_not(search, target, searchers)}"
    return f"Codex's default search is run by {_in_turn(runners)}"


def _in_turn(runners: list[SearchTarget]) -> str:
    return ", then ".join(map(str, runners))


def _engines(searchers: list[SearchTarget]) -> str:
    engines = [searcher for searcher in searchers if isinstance(searcher, Engine)]
    return "; ".join(f"{engine} at {_address(engine.connection)}" for engine in engines)


def _address(connection: Connection) -> str:
    return f"{connection.base_url.partition('?')[0]}, {_credential(connection)}"


def check_request(setup: Setup, file: Path, protocol: str | None) -> int:
    """Show what the bridge would do with a request. The body alone goes to standard output, for jq or diff."""
    setup.require_routes()
    data = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    path = _path_for(_fields_of(data), protocol)
    exchange = Exchange(Incoming("POST", path, {}, data, trusted=True), setup.router, Keyring())
    command, report = _first_outward_command(exchange), exchange.report
    if not report.error:
        print(json.dumps(loads(command.body or b"{}"), indent=2), flush=True)
    say(f"read as a {report.client} request" + ("." if protocol else ". If it is not one, pass --protocol."))
    if _STAND_IN_MODEL in path:
        say(f'it names no model, so it is routed as "{_STAND_IN_MODEL}". Add a `model` to the body to try another.')
    for name, wire in report.names.items():
        say(f"renamed: {name} as {wire}")
    for name, why in report.notices.items():
        say(f"notice: {name} ({why or 'dropped'})")
    if isinstance(command, SendUpstream):
        target = report.calls[command.call].target
        say(f"this would go to {target}, as {command.method} {command.url.partition('?')[0]}. Nothing was sent.")
    elif report.error:
        reason = str(report.message).removeprefix("toolbridge: ")
        raise Problem(f"refused with {command.status} {report.error}: {reason}")
    else:
        say("the bridge would give this answer itself.")
    return 0


def _first_outward_command(exchange: Exchange) -> SendUpstream | Respond:
    """Run an exchange until it would send something. A worker's jobs are done on the spot, and no server is asked."""
    commands = exchange.start(0)
    while True:
        command = commands.pop(0)
        if isinstance(command, Compute):
            commands += exchange.receive(command.call, Computed(command.function(*command.arguments)), 0)
        elif isinstance(command, Inquire):
            commands += exchange.receive(command.call, Computed(), 0)
        elif isinstance(command, SendUpstream | Respond):
            return command


def _fields_of(data: bytes) -> Json:
    """A body's fields, or none if it is no JSON object. The exchange then says what is wrong with it."""
    try:
        return loads_object(data.removeprefix(BOM_UTF8))
    except Malformed:
        return {}


def _path_for(body: Json, protocol: str | None) -> str:
    """The path to post a body to, in the protocol that the user named or else in the likeliest."""
    if protocol is None and "commands" in body:
        return "/alpha/search"
    model = str(body.get("model") or _STAND_IN_MODEL)
    return PROTOCOLS[protocol or _guess_protocol(body)].path_for(Action.ANSWER, model, stream=False)


def _guess_protocol(body: Json) -> str:
    if "contents" in body:
        return "genai"
    if "messages" not in body:
        return "responses"
    try:
        entries = [*body["messages"], *(body.get("tools") or ())]
        is_chat = (
            "max_tokens" not in body
            or not _ONLY_IN_CHAT.isdisjoint(body)
            or entries[0].get("role") in ("system", "developer")
            or any(key in entry for entry in entries for key in ("function", "tool_calls", "tool_call_id"))
        )
    except WRONG_SHAPE:
        is_chat = False  # the exchange says what is wrong with it
    return "chat" if is_chat else "messages"
