"""What a route will not do for a client, worded for the user."""

from dataclasses import replace

from toolbridge.cli.clients.access import Access, Launch
from toolbridge.config.routing import Destination
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Target
from toolbridge.rules.search.ability import who_searches, why_not

LIVE, CACHED = WebSearch(), WebSearch(live=False)


def starting_route(access: Access, model: str, launch: Launch) -> Destination | None:
    """The route of the model that a client starts with, whose targets the launch then has. Else None and a note.

    A model that ends in a hyphen stands for the client's default, whose whole name is not known here. The first route
    whose own name starts that way then counts too.
    """
    is_default = model.endswith("-")
    route = access.find(model)
    if route is None and is_default:
        alike = (each.model for each in access.router.routes if each.model.startswith(model))
        route = access.find(next(alike, model))
    if route is None:
        name = "the client's default model" if is_default else f'"{model}"'
        launch.notes.append(f"no route seems to match {name}. Choose one that does with --model, or pass --to.")
        return None
    launch.targets = [_with_open_name(target) for target in route.targets]
    return route


def _with_open_name(target: Target) -> Target:
    """A target that has kept the mere start of a name gets a glob, so that no server is asked for such a model."""
    return replace(target, model=f"{target.model}*") if target.model.endswith("-") else target


def lost_search(route: Destination, search: WebSearch) -> list[str]:
    """A note for each of the route's targets on which this search would not run."""
    return [
        f"no web search on {target.upstream}: {why_not(search, target, route.search)}."
        for target in route.targets
        if not who_searches(search, target, route.search)
    ]


def window_of(route: Destination) -> int | None:
    """The smallest context window on the route, so that the conversation fits every fallback."""
    return min(filter(None, (target.profile.limits.context_window for target in route.targets)), default=None)


def unknown_window(route: Destination) -> list[str]:
    """A note if neither the bridge nor the client can know the route's window."""
    first = route.targets[0]
    if window_of(route) or first.model.startswith(("claude-", "gpt-")):
        return []
    return [f"the context window of {first} is unknown. Set context_window, or pass --context-window."]
