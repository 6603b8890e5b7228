"""What each client must be told to use the bridge, and what its user must be told in return."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolbridge.cli import small_windows
from toolbridge.cli.preflight import Needs
from toolbridge.config.routing import Destination, Router
from toolbridge.model.json import Json
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Target
from toolbridge.rules.search.ability import lists_refusal, who_searches, why_not

_LIVE, _CACHED = WebSearch(), WebSearch(live=False)
_BLOCKING = WebSearch(blocked_domains=["example.com"])
_CLAUDE_FAMILIES = ("opus", "sonnet", "haiku")
_CLAUDE_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_SMALLEST_WINDOW, _LARGEST_WINDOW = 100_000, 1_000_000  # that Claude Code takes for a model that it knows


@dataclass(frozen=True, slots=True)
class Access:
    """How a client reaches the bridge."""

    router: Router
    url: str
    key: str
    informed: Callable[[Target], Target] = lambda target: target  # adds what its server has said of a model


@dataclass(slots=True)
class Launch:
    """What to start a client with, and the notes for its user."""

    env: dict[str, str]
    flags: list[str] = field(default_factory=list)  # they go first, so that the user's own win
    notes: list[str] = field(default_factory=list)
    pinned: list[str] = field(default_factory=list)  # flags that matter only against conflicting settings
    targets: list[Target] = field(default_factory=list)  # those of the model that it starts with, if that is known
    needs: Needs = field(default_factory=Needs)


def sdk(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up any program that uses Anthropic's or OpenAI's SDK."""
    env = {"ANTHROPIC_BASE_URL": access.url, "ANTHROPIC_API_KEY": access.key}
    env |= {"OPENAI_BASE_URL": f"{access.url}/v1", "OPENAI_API_KEY": access.key}
    routes = [access.router.destination(route, route.model) for route in access.router.routes]
    return Launch(env, notes=[note for route in routes for note in _lost_search(route, _LIVE)])


def claude(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up Claude Code for the route of the model that it will start with."""
    settings = _claude_settings(arguments)
    model = _claude_model(arguments, settings)
    # A token needs no approval, where an API key would be asked about and the answer saved.
    launch = Launch({"ANTHROPIC_BASE_URL": access.url, "ANTHROPIC_AUTH_TOKEN": access.key})
    # The `env` in its settings files outranks the environment, and would lead it past the bridge.
    pinned = {"ANTHROPIC_BASE_URL": access.url} | dict.fromkeys(_CLAUDE_CLOUDS, "0")
    launch.pinned = ["--settings", json.dumps({"env": pinned})]
    route = _route(access, model, launch)
    if route is None:
        return launch

    launch.notes += _lost_search(route, _LIVE)
    if any(_refuses_block_lists(target, route) for target in route.targets):
        launch.notes.append("a search with `blocked_domains` will be refused. An engine allows it: --search tavily.")
    window = _window(route, launch)
    if window:
        _tell_claude_the_window(window, model, launch)
        launch.env |= small_windows.claude_variables(window)
    launch.needs = small_windows.claude_needs(arguments)
    if any(target.profile.protocol != "messages" for target in route.targets):
        _leave_auto_mode(arguments, settings, launch)
    return launch


def _claude_settings(arguments: Sequence[str]) -> list[Json]:
    """Claude Code's settings from each of their sources, the strongest first."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    sources = [_value(arguments, "--settings"), ".claude/settings.local.json", ".claude/settings.json"]
    return [_read(json.loads, source) for source in (*sources, home / "settings.json") if source]


def _claude_model(arguments: Sequence[str], settings: list[Json]) -> str:
    """The model that Claude Code will ask for. For a family such as `opus`, only the start of its name is known."""
    choices = [_value(arguments, "--model"), os.environ.get("ANTHROPIC_MODEL"), *(s.get("model") for s in settings)]
    model = str(next(filter(None, choices), "opus")).removesuffix("[1m]")
    return f"claude-{model}-" if model in _CLAUDE_FAMILIES else model


def _tell_claude_the_window(window: int, model: str, launch: Launch) -> None:
    compact_at = min(max(window, _SMALLEST_WINDOW), _LARGEST_WINDOW)
    sizes = {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": window, "CLAUDE_CODE_AUTO_COMPACT_WINDOW": compact_at}
    launch.env |= {name: os.environ.get(name, str(size)) for name, size in sizes.items()}
    if window < _SMALLEST_WINDOW and model.startswith("claude-"):
        launch.notes.append(
            f"Claude Code takes no context window under {_SMALLEST_WINDOW} for its own models, "
            f"and this route has {window}. Give it another name with --model."
        )


def _leave_auto_mode(arguments: Sequence[str], settings: list[Json], launch: Launch) -> None:
    """Make Claude Code ask before it runs a tool, unless the user has chosen a permission mode."""
    in_arguments = _value(arguments, "--permission-mode") or "--dangerously-skip-permissions" in arguments
    in_settings = any("defaultMode" in str(each.get("permissions")) for each in settings)
    if in_arguments or in_settings:
        outcome = "Your own mode is kept."
    else:
        outcome = "Claude Code will ask you instead."
        launch.flags += ["--permission-mode", "default"]
    launch.notes.append(f"auto mode needs Anthropic's own verdicts, which this route lacks. {outcome}")


def codex(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Give Codex a provider for the bridge, set up for the route of the model that it will start with."""
    settings = _codex_settings(arguments)
    model = _value(arguments, "--model", "-m") or str(settings.get("model", "gpt-"))
    search_mode = "live" if "--search" in arguments else settings.get("web_search")

    launch = Launch({"OPENAI_API_KEY": access.key})
    provider = f'name="toolbridge",base_url="{access.url}/v1",env_key="OPENAI_API_KEY"'
    overrides = ["model_provider=toolbridge"]
    route = _route(access, model, launch)
    if route:
        if any(who_searches(_LIVE, target, route.search) for target in route.targets):
            provider += ",supports_standalone_web_search=true"
        if search_mode != "disabled":
            launch.notes += _lost_search(route, _LIVE if search_mode == "live" else _CACHED)
        window = _window(route, launch)
        if window:
            overrides.append(f"model_context_window={window}")
            overrides += small_windows.codex_overrides(window, settings)
        launch.needs = small_windows.CODEX_NEEDS
    overrides.append(f"model_providers.toolbridge={{{provider}}}")
    launch.flags = [part for override in overrides for part in ("-c", override)]
    return launch


def _codex_settings(arguments: Sequence[str]) -> Json:
    """Codex's config.toml, with the `model` and `web_search` that the user set with -c."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    settings = _read(tomllib.loads, home / "config.toml")
    for argument in arguments:
        override = re.fullmatch(r"""(?:-c|--config=)?(model|web_search)\s*=\s*["']?(.*?)["']?""", argument)
        if override:
            settings[override[1]] = override[2]
    return settings


CLIENTS: dict[str, Callable[[Access, Sequence[str]], Launch]] = {"claude": claude, "codex": codex}


def _route(access: Access, model: str, launch: Launch) -> Destination | None:
    """The model's route, or None and a note.

    A model that ends in a hyphen stands for the client's default, whose whole name is not known here. The first route
    whose own name starts that way then counts too.
    """
    router, is_default = access.router, model.endswith("-")
    route = router.find(model)
    if route is None and is_default:
        alike = (each.model for each in router.routes if each.model.startswith(model))
        route = router.find(next(alike, model))
    if route is None:
        name = "the client's default model" if is_default else f'"{model}"'
        launch.notes.append(f"no route seems to match {name}. Choose one that does with --model, or pass --to.")
        return None
    launch.targets = [access.informed(target) for target in route.targets]
    return replace(route, targets=launch.targets)


def _lost_search(route: Destination, search: WebSearch) -> list[str]:
    """A note for each of the route's targets on which this search would not run."""
    return [
        f"no web search on {target.upstream}: {why_not(search, target, route.search)}."
        for target in route.targets
        if not who_searches(search, target, route.search)
    ]


def _refuses_block_lists(target: Target, route: Destination) -> bool:
    """Whether a search for this target would run, but not with a block list."""
    searchers = who_searches(_LIVE, target, route.search)
    return bool(searchers) and all(lists_refusal(_BLOCKING, searcher) for searcher in searchers)


def _window(route: Destination, launch: Launch) -> int | None:
    """The smallest context window on the route, so that the conversation fits every fallback."""
    window = min(filter(None, (target.profile.limits.context_window for target in route.targets)), default=None)
    first = route.targets[0]
    if not window and not first.model.startswith(("claude-", "gpt-")):  # the clients know those
        launch.notes.append(f"the context window of {first} is unknown. Set context_window, or pass --context-window.")
    return window


def _value(arguments: Sequence[str], *flags: str) -> str | None:
    """The last value that the user gave one of these flags."""
    found = None
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        name, joined, value = argument.partition("=")
        if name in flags:
            found = value if joined else following
    return found


def _read(parse: Callable[[str], Json], source: str | Path) -> Json:
    """A client's settings, from a file or given inline. What is wrong with them is for the client to report."""
    is_inline = str(source).startswith("{")
    try:
        text = str(source) if is_inline else Path(source).read_text(encoding="utf-8")
        return {**parse(text)}
    except (OSError, ValueError, TypeError):
        return {}
