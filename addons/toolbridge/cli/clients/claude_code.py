"""Claude Code.

It names the model that it asks for on the screen, in its prices and in its prompt. So wherever that is routed alike, it
is made to ask for the model that answers. Elsewhere it keeps its own name, under a label.
"""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from toolbridge.cli import small_windows
from toolbridge.cli.clients import names, notes
from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.given import read_settings, table, value_of, with_value
from toolbridge.config.routing import Destination, Router
from toolbridge.model.json import Json
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Target
from toolbridge.rules.search.ability import lists_refusal, who_searches

_KNOWN = "claude-"
_DEFAULT = "opus"
# The variable that says what each family's alias stands for. Haiku's is never set: background requests, such as for a
# title, would then stop following /model, and take a prompt that is meant for one upstream to another.
_ALIASED = {family: f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL" for family in ("opus", "sonnet", "fable")}
_FAMILIES = (*_ALIASED, "haiku")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_SMALLEST_WINDOW, _LARGEST_WINDOW = 100_000, 1_000_000  # that Claude Code takes for a model that it knows
_BLOCKING = WebSearch(blocked_domains=["example.com"])


class _Settings:
    """What the user has told Claude Code."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
        self.flag = value_of(arguments, "--settings")
        self.from_flag = read_settings(json.loads, self.flag) if self.flag else {}
        files = (".claude/settings.local.json", ".claude/settings.json", self.file)
        self.layers = [self.from_flag, *(read_settings(json.loads, file) for file in files)]  # the strongest first

    def get(self, name: str) -> object:
        return next((layer[name] for layer in self.layers if name in layer), None)

    def variable(self, name: str) -> str | None:
        """The `env` in its settings outranks the environment."""
        values = [*(table(layer, "env").get(name) for layer in self.layers), os.environ.get(name)]
        return next((str(value) for value in values if value), None)


def claude(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up Claude Code for the route of the model that it will start with."""
    settings, router = _Settings(arguments), access.router
    # A token needs no approval, where an API key would be asked about and the answer saved.
    launch = Launch({"ANTHROPIC_BASE_URL": access.url, "ANTHROPIC_AUTH_TOKEN": access.key})
    launch.saved_model = lambda: read_settings(json.loads, settings.file).get("model")

    chosen = value_of(arguments, "--model") or settings.variable("ANTHROPIC_MODEL")
    asked = _resolved(chosen or names.still_wanted(access, settings.get("model")) or _DEFAULT, settings)
    model = _renamed(router, asked)
    renaming = _aliases(router, settings)
    if model != asked:
        renaming["ANTHROPIC_MODEL"] = launch.env["ANTHROPIC_MODEL"] = model
        arguments = with_value(arguments, model, "--model")
    elif not chosen and not names.still_wanted(access, settings.get("model")) and settings.get("model"):
        renaming["ANTHROPIC_MODEL"] = _DEFAULT

    launch.arguments = list(arguments)
    if access.folder:
        pinned = {"ANTHROPIC_BASE_URL": access.url} | dict.fromkeys(_CLOUDS, "0") | renaming
        _pin(access, settings, {"env": pinned, "modelPicker": _picker(router, model, settings)}, launch)

    route = notes.starting_route(access, model, launch)
    if route:
        _fit_to_route(route, model, arguments, settings, launch)
    return launch


# Names


def _resolved(model: str, settings: _Settings) -> str:
    """The name that Claude Code asks for. For a family such as `opus`, only the start of that name is known."""
    model = model.removesuffix("[1m]")
    family = _DEFAULT if model == "default" else model
    if family not in _FAMILIES:
        return model
    own = settings.variable(f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL")
    return own.removesuffix("[1m]") if own else f"{_KNOWN}{family}-"


def _renamed(router: Router, model: str) -> str:
    """The true name for a model, or for the start of a family's names. It stays if the routes could then differ."""
    if model == "opusplan":  # it stands for two families, whose aliases are renamed
        return model
    if model.endswith("-") and not _is_routed_whole(router, model):
        return model
    return names.true_name(router, model, _KNOWN)


def _is_routed_whole(router: Router, start: str) -> bool:
    """Whether all names with this start take one route. A route for one version of a model splits its family."""
    route = router.find(start)
    for each in router.routes:
        if route and each.model == route.route:
            return each.model.endswith("*")
        literal_start = re.split(r"[*?\[]", each.model, maxsplit=1)[0]
        may_match = literal_start.startswith(start) or start.startswith(literal_start)
        if may_match and not _is_for_another_family(each.model, start):
            return False
    return False


def _is_for_another_family(glob: str, start: str) -> bool:
    """True for a glob such as `*haiku*`, when the start is that of the `opus` family."""
    return any(family in glob and family not in start for family in _FAMILIES)


def _aliases(router: Router, settings: _Settings) -> dict[str, str]:
    """Variables that give the families their true names, for `/model sonnet` and for sub-agents."""
    asked = {variable: _resolved(family, settings) for family, variable in _ALIASED.items()}
    renamed = {variable: _renamed(router, model) for variable, model in asked.items()}
    return {variable: name for variable, name in renamed.items() if name != asked[variable]}


def _picker(router: Router, model: str, settings: _Settings) -> Json:
    """The rows of `/model`: the routes' models, and the user's own rows. A row's label is shown in the banner too."""
    offered = names.choices(router, _KNOWN)
    if not model.endswith("-") and model not in (*offered, "opusplan"):
        offered.insert(0, model)
    rows = []
    for name in offered:
        route = router.find(name)
        if route and (route.targets[0].model != name or not name.startswith(_KNOWN)):
            rows.append({"model": name, "label": names.label(router, name), "description": names.description(route)})
        elif route:
            rows.append({"model": name, "description": names.description(route)})

    own = table({"modelPicker": settings.get("modelPicker")}, "modelPicker")
    own_rows = own["options"] if isinstance(own.get("options"), list) else []
    starts = [f"{_KNOWN}{family}-" for family in _FAMILIES]
    # Its own rows are true only where a route keeps the client's model.
    has_true_rows = any(router.find(start) and names.label(router, start) == start for start in starts)
    replaces = bool(own.get("replaceBuiltInOptions")) or not has_true_rows
    return {"options": [*rows, *own_rows], "replaceBuiltInOptions": replaces}


def _pin(access: Access, settings: _Settings, ours: Json, launch: Launch) -> None:
    """Pass settings that outrank those in the user's files, whose `env` could lead it past the bridge.

    It heeds only the last `--settings`, so the user's own are merged in, unless they cannot be read.
    """
    theirs = settings.from_flag
    merged = theirs | ours | {"env": table(theirs, "env") | ours["env"]}
    path = str(access.write("claude-settings.json", merged))
    if theirs:
        launch.arguments = with_value(launch.arguments or [], path, "--settings")
    else:
        launch.flags += ["--settings", path]


# The route


def _fit_to_route(
    route: Destination, model: str, arguments: Sequence[str], settings: _Settings, launch: Launch
) -> None:
    launch.needs = small_windows.claude_needs(arguments)
    launch.notes += notes.lost_search(route, notes.LIVE)
    if any(_refuses_block_lists(target, route) for target in route.targets):
        launch.notes.append("a search with `blocked_domains` will be refused. An engine allows it: --search tavily.")
    launch.notes += notes.unknown_window(route)
    window = notes.window_of(route)
    if window:
        _tell_the_window(window, model, launch)
    if not all(target.profile.tools.vets_calls for target in route.targets):
        _leave_auto_mode(arguments, settings, launch)


def _refuses_block_lists(target: Target, route: Destination) -> bool:
    """Whether a search for this target would run, but not with a block list."""
    searchers = who_searches(notes.LIVE, target, route.search)
    return bool(searchers) and all(lists_refusal(_BLOCKING, searcher) for searcher in searchers)


def _tell_the_window(window: int, model: str, launch: Launch) -> None:
    compact_at = min(max(window, _SMALLEST_WINDOW), _LARGEST_WINDOW)
    sizes = {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": window, "CLAUDE_CODE_AUTO_COMPACT_WINDOW": compact_at}
    if window < _LARGEST_WINDOW and not model.startswith(_KNOWN):
        sizes["CLAUDE_CODE_DISABLE_1M_CONTEXT"] = 1  # or the picker's "Default" would be given a million tokens
    launch.env |= {name: os.environ.get(name, str(size)) for name, size in sizes.items()}
    launch.env |= small_windows.claude_variables(window)
    if window < _SMALLEST_WINDOW and model.startswith(_KNOWN):
        launch.notes.append(
            f"Claude Code takes no context window under {_SMALLEST_WINDOW} for its own models, "
            f"and this route has {window}. Give it another name with --model."
        )


def _leave_auto_mode(arguments: Sequence[str], settings: _Settings, launch: Launch) -> None:
    """Make Claude Code ask before it runs a tool, unless the user has chosen a permission mode."""
    in_arguments = value_of(arguments, "--permission-mode") or "--dangerously-skip-permissions" in arguments
    in_settings = any("defaultMode" in table(layer, "permissions") for layer in settings.layers)
    if in_arguments or in_settings:
        outcome = "Your own mode is kept."
    else:
        outcome = "Claude Code will ask you instead."
        launch.flags += ["--permission-mode", "default"]
    launch.notes.append(f"auto mode needs Anthropic's own verdicts, which this route lacks. {outcome}")
