"""Codex, which is given a provider for the bridge and a catalogue of the routes' models."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from toolbridge.cli.clients import codex_catalogue, names, notes, small_windows
from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.given import read_settings, value_of, with_value
from toolbridge.config.routing import Destination
from toolbridge.model.json import Json
from toolbridge.rules.search.ability import who_searches

_MODEL_FLAGS = ("--model", "-m")
_UNKNOWN_DEFAULT = "gpt-"  # all that is known of its default model's name, if Codex cannot be asked
_ONLY_JAVASCRIPT = (
    "Codex's default model reaches its tools only through JavaScript, which other models were not trained for. "
    "For plain tools add `-m gpt-5.5`, or use `toolbridge run codex`."
)
_OVERRIDE = re.compile(r"""(-c|--config=)?(model|web_search|model_catalog_json)\s*=\s*["']?(.*?)["']?""")


class _Settings:
    """What the user has told Codex."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        self.saved = _saved_settings(self.home, arguments)
        self.overridden = _overridden(arguments)
        self.values = self.saved | self.overridden
        self.chosen_model = value_of(arguments, *_MODEL_FLAGS) or self.overridden.get("model")


def codex(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up Codex for the route of the model that it will start with."""
    settings = _Settings(arguments)
    launch = Launch({"OPENAI_API_KEY": access.key}, needs=small_windows.CODEX_NEEDS)
    launch.saved_model = lambda: read_settings(tomllib.loads, settings.home / "config.toml").get("model")

    built_in = codex_catalogue.bundled(access.program) if access.program else {}
    own = _own_catalogue(settings.home, settings.values)
    saved = names.still_wanted(access, settings.saved.get("model"))
    model = settings.chosen_model or saved or codex_catalogue.default_model(own or built_in) or _UNKNOWN_DEFAULT

    overrides = ["model_provider=toolbridge"]
    has_catalogue = bool(built_in and access.folder and "model_catalog_json" not in settings.overridden)
    if has_catalogue:
        if model not in own:
            model = names.true_name(access.router, model)
        path = access.write("codex-models.json", codex_catalogue.for_routes(access, model, built_in, own))
        overrides.append(f"model_catalog_json={_quoted(str(path))}")
        if settings.chosen_model:
            launch.arguments = _with_model(arguments, model)
        elif not _project_names_a_model(settings.home):
            overrides.append(f"model={_quoted(model)}")
    elif access.folder and not built_in:
        launch.notes.append("this Codex does not print its models, so it keeps its own names and tools. Update it.")

    route = notes.starting_route(access, model, launch)
    if route:
        if not access.program and model == _UNKNOWN_DEFAULT and not route.targets[0].model.startswith("gpt-"):
            launch.notes.append(_ONLY_JAVASCRIPT)
        launch.notes += _lost_search(route, arguments, settings) + notes.unknown_window(route)
        window = notes.window_of(route)
        # These hold for every model, so they are used only where the catalogue's window would not be.
        if window and (not has_catalogue or "model_context_window" in settings.values):
            overrides += [f"model_context_window={window}", *small_windows.codex_overrides(window, settings.values)]
    overrides.append(_provider(access, route))
    launch.flags = [part for override in overrides for part in ("-c", override)]
    return launch


def _provider(access: Access, route: Destination | None) -> str:
    values = f'name="toolbridge",base_url="{access.url}/v1",env_key="OPENAI_API_KEY"'
    if route and any(who_searches(notes.LIVE, target, route.search) for target in route.targets):
        values += ",supports_standalone_web_search=true"
    return f"model_providers.toolbridge={{{values}}}"


def _lost_search(route: Destination, arguments: Sequence[str], settings: _Settings) -> list[str]:
    mode = "live" if "--search" in arguments else settings.values.get("web_search")
    if mode == "disabled":
        return []
    return notes.lost_search(route, notes.LIVE if mode == "live" else notes.CACHED)


def _saved_settings(home: Path, arguments: Sequence[str]) -> Json:
    """Codex's config.toml, under the profile that the user chose."""
    settings = read_settings(tomllib.loads, home / "config.toml")
    profile = value_of(arguments, "--profile", "-p")
    if profile:
        settings |= read_settings(tomllib.loads, home / f"{profile}.config.toml")
    return settings


def _overridden(arguments: Sequence[str]) -> dict[str, str]:
    """The settings that matter here and that the user gave with -c."""
    return {match[2]: match[3] for match in _overrides_in(arguments).values()}


def _overrides_in(arguments: Sequence[str]) -> dict[int, re.Match[str]]:
    """Those settings by the index of their argument. A prompt can look like one, but follows no -c."""
    found = {}
    for index, (before, argument) in enumerate(pairwise(["", *arguments])):
        match = _OVERRIDE.fullmatch(argument)
        if match and (match[1] or before in ("-c", "--config")):
            found[index] = match
    return found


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
    for index, match in _overrides_in(arguments).items():
        if match[2] == "model":
            changed[index] = f"{match[1] or ''}model={_quoted(model)}"
    return changed


def _quoted(text: str) -> str:
    """A TOML string."""
    return json.dumps(text, ensure_ascii=False)
