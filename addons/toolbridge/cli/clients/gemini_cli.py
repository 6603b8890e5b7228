"""Gemini CLI, which is set up with variables alone."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from toolbridge.cli.clients import names, notes
from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.given import value_of, with_value
from toolbridge.cli.clients.sdks import google_variables
from toolbridge.cli.preflight import Needs
from toolbridge.cli.setup import Problem
from toolbridge.config.routing import DEFAULT_MODEL_HEADER

_MODEL_FLAGS = ("--model", "-m")
_BY_KEY = "gemini-api-key"  # the way of logging in under which it heeds the base URL
_SELECTED_LOGIN = re.compile(r'"selectedType"\s*:\s*"([^"]+)"')  # its settings may hold comments, so they are no JSON
_SETTINGS = ".gemini/settings.json"
_SYSTEM_SETTINGS = ("/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json")
_HEADERS = "GEMINI_CLI_CUSTOM_HEADERS"
_SIDE_MODEL = "gemini-3-flash-preview"  # which it asks to search and to fetch, whatever its own model is


def gemini(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up Gemini CLI to start with the routes' first model, or with the one that the user named."""
    launch = Launch(google_variables(access) | {"GEMINI_CLI_AUTH_OVERRIDE": _BY_KEY}, needs=Needs(tools=True))
    if access.program:
        _keep_to_the_bridge(launch)

    offered = names.choices(access.router)
    asked = value_of(arguments, *_MODEL_FLAGS) or os.environ.get("GEMINI_MODEL") or next(iter(offered), None)
    side_route = access.find(_SIDE_MODEL)
    if asked:
        model = launch.env["GEMINI_MODEL"] = names.true_name(access.router, asked)
        launch.arguments = with_value(arguments, model, *_MODEL_FLAGS)
        route = notes.starting_route(access, model, launch)
        if route and not access.router.catch_all:
            _send_side_requests_to(model, launch)
            side_route = side_route or route

    if side_route:
        launch.notes += notes.lost_search(side_route, notes.LIVE)
    else:
        problem = "Gemini CLI searches and compresses through Gemini's own models, and no route matches those."
        launch.notes.append(f'{problem} Add one with model = "gemini-*", or pass --to.')
    return launch


def _send_side_requests_to(model: str, launch: Launch) -> None:
    """Have `model` answer each request whose own model has no route, by naming it in a header.

    Gemini CLI searches and compresses with Gemini's models, and no variable changes that.
    """
    headers = [os.environ.get(_HEADERS), f"{DEFAULT_MODEL_HEADER}: {quote(model)}"]
    launch.env[_HEADERS] = ", ".join(filter(None, headers))


def _keep_to_the_bridge(launch: Launch) -> None:
    """See that no saved login leads its prompts to Google. The override beats only the settings in the user's home."""
    users = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), _SETTINGS)
    stronger = [_SETTINGS, os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), *_SYSTEM_SETTINGS]
    for path in map(Path, filter(None, stronger)):
        login = _other_login(path)
        if login and path.resolve() != users.resolve():
            problem = f'{path} makes Gemini CLI log in with "{login[:100]}", so it would go past the bridge.'
            raise Problem(f'{problem} Remove `selectedType` there, or set it to "{_BY_KEY}".')
    if _other_login(users):
        launch.env["GEMINI_CLI_NO_RELAUNCH"] = "true"  # it forgets the override when it restarts itself


def _other_login(settings: Path) -> str | None:
    try:
        selected = _SELECTED_LOGIN.findall(settings.read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return None
    return next((login for login in selected if login != _BY_KEY), None)
