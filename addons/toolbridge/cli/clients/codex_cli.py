"""Codex, which is given a provider for the bridge and a catalogue of the routes' models."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from toolbridge.cli import small_windows
from toolbridge.cli.clients import codex_catalogue, names, notes
from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.given import read_settings, value_of, with_value
from toolbridge.model.json import Json
from toolbridge.rules.search.ability import who_searches

_MODEL_FLAGS = ("--model", "-m")
_OVERRIDE = re.compile(r"""(-c|--config=)?(model|web_search|model_catalog_json)\s*=\s*["']?(.*?)["']?""")


def codex(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up Codex for the route of the model that it will start with."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    saved, overridden = _saved_settings(home, arguments), _overridden(arguments)
    settings = saved | overridden
    built_in = codex_catalogue.bundled(access.program) if access.program else {}
    own = _own_catalogue(home, settings)

    chosen = value_of(arguments, *_MODEL_FLAGS) or overridden.get("model")
    asked = chosen or names.still_wanted(access, saved.get("model")) or codex_catalogue.default_model(own or built_in)
    launch = Launch({"OPENAI_API_KEY": access.key}, needs=small_windows.CODEX_NEEDS)
    launch.saved_model = lambda: read_settings(tomllib.loads, home / "config.toml").get("model")
    overrides = ["model_provider=toolbridge"]

    model = asked or "gpt-"
    has_catalogue = bool(built_in and access.folder)
    if has_catalogue:
        if model not in own:
            model = names.true_name(access.router, model)
        path = access.write("codex-models.json", codex_catalogue.for_routes(access, model, built_in, own))
        if "model_catalog_json" not in overridden:
            overrides.append(f"model_catalog_json={_quoted(str(path))}")
        if chosen:
            launch.arguments = _with_model(arguments, model)
        elif not _project_names_a_model(home):
            overrides.append(f"model={_quoted(model)}")
    elif access.folder:
        launch.notes.append("this Codex does not print its models, so it keeps its own names and tools. Update it.")

    provider = f'name="toolbridge",base_url="{access.url}/v1",env_key="OPENAI_API_KEY"'
    route = notes.starting_route(access, model, launch)
    if route:
        search_mode = "live" if "--search" in arguments else settings.get("web_search")
        if any(who_searches(notes.LIVE, target, route.search) for target in route.targets):
            provider += ",supports_standalone_web_search=true"
        if search_mode != "disabled":
            launch.notes += notes.lost_search(route, notes.LIVE if search_mode == "live" else notes.CACHED)
        launch.notes += notes.unknown_window(route)
        window = notes.window_of(route)
        # These hold for every model, so they are used only where the catalogue's window would not be.
        if window and (not has_catalogue or {"model_context_window", "model_catalog_json"} & {*settings}):
            overrides += [f"model_context_window={window}", *small_windows.codex_overrides(window, settings)]
    overrides.append(f"model_providers.toolbridge={{{provider}}}")
    launch.flags = [part for override in overrides for part in ("-c", override)]
    return launch


def _saved_settings(home: Path, arguments: Sequence[str]) -> Json:
    """Codex's config.toml, under the profile that the user chose."""
    settings = read_settings(tomllib.loads, home / "config.toml")
    profile = value_of(arguments, "--profile", "-p")
    if profile:
        settings |= read_settings(tomllib.loads, home / f"{profile}.config.toml")
    return settings


def _overridden(arguments: Sequence[str]) -> dict[str, str]:
    """The settings that matter here and that the user gave with -c."""
    matches = filter(None, map(_OVERRIDE.fullmatch, arguments))
    return {match[2]: match[3] for match in matches}


def _own_catalogue(home: Path, settings: Json) -> codex_catalogue.Catalogue:
    path = settings.get("model_catalog_json")
    if not isinstance(path, str):
        return {}
    return codex_catalogue.by_slug(read_settings(json.loads, home / os.path.expanduser(path)))


def _project_names_a_model(home: Path) -> bool:
    """Whether a project's settings have a model. Only Codex knows if it trusts them, so the choice is left to it."""
    folders = (folder / ".codex" for folder in (Path.cwd(), *Path.cwd().parents))
    return any("model" in read_settings(tomllib.loads, each / "config.toml") for each in folders if each != home)


def _with_model(arguments: Sequence[str], model: str) -> list[str]:
    """The arguments with this model in place of the user's name for it."""
    if value_of(arguments, *_MODEL_FLAGS):
        return with_value(arguments, model, *_MODEL_FLAGS)
    changed = list(arguments)
    for index, argument in enumerate(arguments):
        match = _OVERRIDE.fullmatch(argument)
        if match and match[2] == "model":
            changed[index] = f"{match[1] or ''}model={_quoted(model)}"
    return changed


def _quoted(text: str) -> str:
    """A TOML string."""
    return json.dumps(text, ensure_ascii=False)
