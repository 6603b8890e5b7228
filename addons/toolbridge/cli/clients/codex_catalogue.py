"""Codex's catalogue of models, which decides its tools, its prompt, its picker and the name on its screen.

An entry is always a copy of one that the user's own Codex wrote, because a value that it does not know stops it.
"""

import json
import re
from functools import cache

from toolbridge.cli.clients import names, notes, small_windows
from toolbridge.cli.clients.access import Access
from toolbridge.cli.clients.inquiry import printed_by
from toolbridge.config.routing import Destination
from toolbridge.model.json import Json

type Catalogue = dict[str, Json]  # by slug

_IDENTITY = re.compile(r"(?<=based on )GPT-\d+(?:\.\d+)?")
# With no offer of a newer model, which is about the name that the entry had.
_RENAMED = {"visibility": "hide", "upgrade": None, "availability_nux": None, "supported_in_api": True}
_WITHOUT_OPENAIS_EXTRAS = {"service_tiers": [], "additional_speed_tiers": [], "use_responses_lite": False}


@cache
def bundled(program: str) -> Catalogue:
    """The catalogue inside a Codex, or an empty one if it is too old to print it."""
    try:
        return by_slug(json.loads(printed_by([program, "debug", "models", "--bundled"], "CODEX_HOME")))
    except ValueError:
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
    usual = own or built_in
    offered = dict.fromkeys([model, *names.choices(access.router)])
    entries = []
    for priority, name in enumerate(offered | dict.fromkeys(usual)):
        route = access.find(name)
        if route:
            entry = _routed_entry(name, route, built_in, own)
        elif name in usual:
            entry = usual[name] | {"visibility": "hide"}  # it would only be refused
        else:
            continue
        shown = {"visibility": "list"} if name in offered else {}
        entries.append(entry | shown | {"slug": name, "priority": priority})
    return {"models": entries}


def _routed_entry(name: str, route: Destination, built_in: Catalogue, own: Catalogue) -> Json:
    """The entry of the model that answers for a name, with the route's window."""
    first, known = route.targets[0], built_in | own
    entry = own.get(name) or known.get(first.model) or _plain(built_in, first.model)
    if first.model != name or name not in known:
        label = name if first.model == name else str(first)
        entry = entry | _RENAMED | {"display_name": label, "description": names.description(route)}
    window = notes.window_of(route)
    if window:
        entry = entry | {"context_window": window, "max_context_window": window} | small_windows.codex_entry(window)
    return entry


def _plain(built_in: Catalogue, model: str) -> Json:
    """An entry for a model that Codex does not know: a plain shell, `apply_patch`, `tool_search` and sub-agents.

    Codex's newer entries reach every tool through JavaScript, which only OpenAI's models were trained for.
    """
    template = min(built_in.values(), key=lambda entry: bool(entry.get("tool_mode")))
    entry = {name: value for name, value in template.items() if name not in ("tool_mode", "multi_agent_version")}
    escaped = json.dumps(model)[1:-1]
    named: Json = json.loads(_IDENTITY.sub(lambda _: escaped, json.dumps(entry)))
    return named | _WITHOUT_OPENAIS_EXTRAS
