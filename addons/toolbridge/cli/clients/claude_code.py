"""Claude Code, which is given variables, and settings that outrank the user's own."""

import json
import os
from collections.abc import Sequence

from toolbridge.cli.clients import names, notes, small_windows
from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.claude_models import DEFAULT, KNOWN, ClaudeModels
from toolbridge.cli.clients.claude_settings import ClaudeSettings
from toolbridge.cli.clients.given import read_settings, table, value_of, with_value
from toolbridge.config.routing import Destination
from toolbridge.model.json import Json
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Target
from toolbridge.rules.search.ability import lists_refusal, who_searches

_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_SMALLEST_WINDOW, _LARGEST_WINDOW = 100_000, 1_000_000  # that Claude Code takes for a model that it knows
_USUAL_WINDOW = 200_000
_BLOCKING = WebSearch(blocked_domains=["example.com"])


def claude(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up Claude Code for the route of the model that it will start with."""
    settings = ClaudeSettings(arguments)
    models = ClaudeModels(access, settings)
    # A token needs no approval, where an API key would be asked about and the answer saved.
    launch = Launch({"ANTHROPIC_BASE_URL": access.url, "ANTHROPIC_AUTH_TOKEN": access.key})
    launch.saved_model = lambda: read_settings(json.loads, settings.file).get("model")

    chosen = value_of(arguments, "--model") or settings.variable("ANTHROPIC_MODEL")
    saved = names.still_wanted(access, settings.get("model"))
    asked = models.asked_for(chosen or saved or DEFAULT)
    model = models.true_name(asked)
    starting = {}
    if model != asked:
        starting["ANTHROPIC_MODEL"] = model
        arguments = with_value(arguments, model, "--model")
    elif settings.get("model") and not (chosen or saved):  # a saved pick gives way
        starting["ANTHROPIC_MODEL"] = DEFAULT
    launch.env |= starting
    launch.arguments = list(arguments)

    if access.folder:
        # The `env` in its settings files outranks the environment, and could lead it past the bridge.
        env = {"ANTHROPIC_BASE_URL": access.url} | dict.fromkeys(_CLOUDS, "0") | models.aliases() | starting
        _pass_settings(access, {"env": env, "modelPicker": models.picker(model)}, settings.from_flag, launch)
    route = notes.starting_route(access, model, launch)
    if route:
        _fit_to_route(route, model, arguments, settings, launch)
    return launch


def _pass_settings(access: Access, ours: Json, theirs: Json, launch: Launch) -> None:
    """Claude Code heeds only the last `--settings`, so the user's own are merged into ours."""
    merged = theirs | ours | {"env": table(theirs, "env") | ours["env"]}
    path = str(access.write("claude-settings.json", merged))
    if theirs:
        launch.arguments = with_value(launch.arguments or [], path, "--settings")
    else:
        launch.flags += ["--settings", path]


def _fit_to_route(
    route: Destination, model: str, arguments: Sequence[str], settings: ClaudeSettings, launch: Launch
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
    if window <= _USUAL_WINDOW and KNOWN not in model:
        # Without this the picker's "Default" is given a million tokens. On a larger window Claude Code warns of it.
        sizes["CLAUDE_CODE_DISABLE_1M_CONTEXT"] = 1
    launch.env |= {name: os.environ.get(name, str(size)) for name, size in sizes.items()}
    launch.env |= small_windows.claude_variables(window)
    if window < _SMALLEST_WINDOW and KNOWN in model:
        launch.notes.append(
            f"Claude Code takes no context window under {_SMALLEST_WINDOW} for its own models, "
            f"and this route has {window}. Give it another name with --model."
        )


def _leave_auto_mode(arguments: Sequence[str], settings: ClaudeSettings, launch: Launch) -> None:
    """Make Claude Code ask before it runs a tool, unless the user has chosen a permission mode."""
    in_arguments = value_of(arguments, "--permission-mode") or "--dangerously-skip-permissions" in arguments
    in_settings = any("defaultMode" in table(layer, "permissions") for layer in settings.layers)
    if in_arguments or in_settings:
        outcome = "Your own mode is kept."
    else:
        outcome = "Claude Code will ask you instead."
        launch.flags += ["--permission-mode", "default"]
    launch.notes.append(f"auto mode needs Anthropic's own verdicts, which this route lacks. {outcome}")
