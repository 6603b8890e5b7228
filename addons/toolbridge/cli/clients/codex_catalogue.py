"""Codex's catalogue of models, which decides its tools, its prompt, its picker and the name on its screen.

An entry is always a copy of one that the user's own Codex wrote, because a value that it does not know stops it.
"""

import json
import os
import re
import subprocess
from functools import cache
from tempfile import TemporaryDirectory

from toolbridge.cli import small_windows
from toolbridge.cli.clients import names, notes
from toolbridge.cli.clients.access import Access
from toolbridge.config.routing import Destination
from toolbridge.model.json import Json

type Catalogue = dict[str, Json]  # by slug

_PATIENCE = 10  # seconds
_IDENTITY = re.compile(r"(?<=based on )GPT-\d+(?:\.\d+)?")
_ONLY_OPENAIS = {"service_tiers": [], "additional_speed_tiers": [], "use_responses_lite": False}


@cache
def bundled(program: str) -> Catalogue:
    """The catalogue inside a Codex, or an empty one if it is too old to print it."""
    with TemporaryDirectory(prefix="toolbridge-") as home:  # it writes to its home even for this
        env = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "SYSTEMROOT")}
        try:
            printed = subprocess.run(
                [program, "debug", "models", "--bundled"],
                env=env | {"CODEX_HOME": home},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE,
            )
            return by_slug(json.loads(printed.stdout))
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return {}


def by_slug(document: object) -> Catalogue:
    entries = document.get("models") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        return {}
    return {entry["slug"]: entry for entry in entries if isinstance(entry, dict) and "slug" in entry}


def default_model(catalogue: Catalogue) -> str | None:
    """The model that Codex starts with if it is told none."""
    listed = [entry for entry in catalogue.values() if entry.get("visibility") == "list"]
    return min(listed, key=lambda entry: entry.get("priority", 0))["slug"] if listed else None


def for_routes(access: Access, model: str, built_in: Catalogue, own: Catalogue) -> Json:
    """A catalogue with the starting model first, then the routes' models, and then Codex's own names.

    Codex asks for some of its own names by itself, as for a review or a resumed thread. So each keeps an entry, which
    is hidden from the picker if another model answers for it. `own` is the catalogue that the user has configured.
    """
    router, usual = access.router, own or built_in
    offered = dict.fromkeys([model, *names.choices(router)])
    entries = []
    for priority, name in enumerate(offered | dict.fromkeys(usual)):
        route = access.find(name)
        if route is None:
            entry = usual.get(name)
        else:
            entry = own.get(name) or (built_in | own).get(route.targets[0].model)
            entry = _fitted(entry or _plain(built_in, route.targets[0].model), route)
        if entry is None:
            continue
        entry = entry | {"slug": name, "priority": priority}
        is_itself = route is not None and route.targets[0].model == name and name in usual
        if route and not is_itself:
            shown = {"display_name": names.label(router, name), "description": names.description(route)}
            entry |= shown | {"upgrade": None, "availability_nux": None, "supported_in_api": True}
        if name in offered:
            entry["visibility"] = "list"
        elif not is_itself:
            entry["visibility"] = "hide"
        entries.append(entry)
    return {"models": entries}


def _plain(built_in: Catalogue, model: str) -> Json:
    """An entry for a model that Codex does not know: a plain shell, `apply_patch`, `tool_search` and sub-agents.

    Codex's newer entries reach every tool through JavaScript, which only OpenAI's models were trained for.
    """
    template = min(built_in.values(), key=lambda entry: bool(entry.get("tool_mode")))
    entry = {name: value for name, value in template.items() if name not in ("tool_mode", "multi_agent_version")}
    escaped = json.dumps(model)[1:-1]
    named: Json = json.loads(_IDENTITY.sub(lambda _: escaped, json.dumps(entry)))
    return named | _ONLY_OPENAIS


def _fitted(entry: Json, route: Destination) -> Json:
    """The entry with the route's window, which then follows `/model`."""
    window = notes.window_of(route)
    if not window:
        return entry
    return entry | {"context_window": window, "max_context_window": window} | small_windows.codex_entry(window)
