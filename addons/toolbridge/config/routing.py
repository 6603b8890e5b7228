"""From a client's model to the targets that serve it.

A model goes by the first of these that applies:

1. A route above the catch-all that matches it.
2. A catch-all that keeps the client's model. OpenRouter's names look just like `UPSTREAM/MODEL`.
3. The target that it names as `UPSTREAM/MODEL`, if some route has that target in its `to`.
4. The target that it names on a loopback upstream, unless the bridge has a client key, and so may serve other people.
5. The catch-all.

So a name alone never sends a prompt to a remote target that the user did not route to.
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from urllib.parse import urlsplit

from toolbridge.config.providers import Providers
from toolbridge.config.settings import BadSetting, Mistakes, Route, Settings, check_variable, read_settings
from toolbridge.engines import Engine
from toolbridge.profile import Target
from toolbridge.rules.search.ability import SearchTarget

API_HOSTS = ("api.anthropic.com", "api.openai.com", "chatgpt.com")
DEFAULT_MODEL_HEADER = "x-toolbridge-default-model"  # in it a client names the model for its names that have no route
_TO, _SEARCH, _WINDOW = "toolbridge_to", "toolbridge_search", "toolbridge_context_window"


@dataclass(frozen=True, slots=True)
class Destination:
    """A route, worked out for one model."""

    route: str
    targets: list[Target]
    search: list[SearchTarget]
    vision: Target | None = None

    def serves_like(self, other: "Destination | None") -> bool:
        """Whether a request would be served in just the same way by the other, though that may be another route."""
        return other is not None and other._service() == self._service()

    def _service(self) -> object:
        """A route adds only limits to a target's profile, so those and the names are all that can differ."""
        targets = [(str(target), target.profile.limits) for target in self.targets]
        return targets, [str(target) for target in self.search], str(self.vision)


class Router:
    """Checked settings. Building one raises BadSetting with everything in them that could not be served."""

    def __init__(
        self, settings: Settings, to: str | None = None, search: str | None = None, window: int | None = None
    ) -> None:
        """`to`, `search` and `window` are the options for those things, which have the last word."""
        searchers = search.split(",") if search else []
        self.settings = settings
        self.routes = _with_window(_with_search(_with_catch_all(settings.routes, to), searchers), window)
        self.catch_all = next((route for route in self.routes if route.model == "*"), None)
        self.find = lru_cache(maxsize=256)(self._find)

        mistakes = Mistakes()
        with mistakes.noted():
            check_variable(settings.client_key_env, "client_key_env")
        self.hosts = _intercepted_hosts(settings.intercept, mistakes)
        self._providers = Providers(settings.upstreams, mistakes)
        self._check_routes(searchers, to, mistakes)
        mistakes.raise_any()

    def _check_routes(self, searchers: list[str], to: str | None, mistakes: Mistakes) -> None:
        """Check all that the routes name. What an option has put in a route is blamed on that option."""
        providers = self._providers
        checks = [(providers.check_search, spec, _SEARCH) for spec in searchers]
        for index, route in enumerate(self.routes):
            place = f"routes[{index}]"
            is_from_option = bool(to) and route is self.routes[-1]
            checks += [(providers.check_target, spec, _TO if is_from_option else f"{place}.to") for spec in route.to]
            if route.search != searchers:
                checks += [(providers.check_search, spec, f"{place}.search") for spec in route.search]
            if route.vision is not None:
                checks.append((providers.check_vision, route.vision, f"{place}.vision"))
        for check, spec, place in checks:
            with mistakes.noted():
                check(spec, place)

    def destination(self, route: Route, model: str) -> Destination:
        """Work out a route's targets for the model that a client asked for."""
        limits = route.model_dump(include={"max_output_tokens", "context_window", "efforts"}, exclude_none=True)
        providers = self._providers
        targets = [providers.target(spec, model, limits) for spec in route.to]
        search = [providers.searcher(spec, model) for spec in route.search]
        vision = providers.target(route.vision, model, {}) if route.vision else None
        return Destination(route.model, targets, search, vision)

    def warnings(self) -> list[str]:
        """What is valid, and probably not what was meant."""
        return [
            f'the route for "{later.model}" is never used, because "{earlier.model}" comes first. Move it up.'
            for earlier, later in combinations(self.settings.routes, 2)
            if fnmatchcase(later.model, earlier.model)
        ]

    def reached(self) -> list[Target | Engine]:
        """All that the routes name. A target that keeps the client's model has the route's glob in its place."""
        found = (self.destination(route, route.model) for route in self.routes)
        return [target for each in found for target in (*each.targets, *each.search, each.vision) if target]

    def targets(self) -> list[Target]:
        """The models among those."""
        return [target for target in self.reached() if isinstance(target, Target)]

    def models(self) -> list[str]:
        """The names that a client can ask for: literal patterns, and the models behind the globs."""
        names = []
        for route in self.routes:
            if not is_glob(route.model):
                names.append(route.model)
                continue
            for spec in _with_models(route.to):
                spellings = (spec.partition("/")[2], spec)
                names.append(next((name for name in spellings if self.answerer(name) == spec), ""))
        return [name for name in dict.fromkeys(names) if name and self.find(name)]

    def nameable(self) -> list[str]:
        """Each `UPSTREAM/MODEL` in the routes that a client reaches by asking for it."""
        specs = dict.fromkeys(spec for route in self.routes for spec in _with_models(route.to))
        return [spec for spec in specs if self.answerer(spec) == spec]

    def answerer(self, model: str) -> str | None:
        """The `UPSTREAM/MODEL` that is asked first for a client's model."""
        destination = self.find(model)
        return str(destination.targets[0]) if destination else None

    def _find(self, model: str) -> Destination | None:
        route = next((route for route in self.routes if fnmatchcase(model, route.model)), None)
        may_name_a_target = route is None or (route is self.catch_all and _has_model(route.to[0]))
        if may_name_a_target and _has_model(model):
            route = self._route_with(model) or self._loopback_route(model) or route
        return self.destination(route, model) if route else None

    def _route_with(self, spec: str) -> Route | None:
        """The route that has this target in its `to`, cut down to that target and the fallbacks after it.

        Of several routes, the one that asks it soonest applies, and among those the catch-all. A fallback that keeps
        the client's model stays only on the catch-all, since no other route was meant to send it this name.
        """
        routes = [route for route in self.routes if spec in _with_models(route.to)]
        if not routes:
            return None
        route = min(routes, key=lambda each: (_with_models(each.to).index(spec), each is not self.catch_all))
        specs = [each.strip() for each in route.to if _has_model(each) or route is self.catch_all]
        return route.model_copy(update={"to": specs[specs.index(spec) :]})

    def _loopback_route(self, spec: str) -> Route | None:
        """A route to this target if it is on this machine. It has the catch-all's search, and no fallback."""
        if self.settings.client_key_env or spec != spec.strip() or not self._providers.is_on_loopback(spec):
            return None
        return Route(model=spec, to=[spec], search=self.catch_all.search if self.catch_all else [])


def is_glob(pattern: str) -> bool:
    """Whether a route's `model` stands for many names, and not for one."""
    return any(char in pattern for char in "*?[")


def _has_model(spec: str) -> bool:
    """Whether it is written `UPSTREAM/MODEL`. A bare `UPSTREAM` keeps the client's model."""
    return bool(spec.strip().partition("/")[2])


def _with_models(specs: list[str]) -> list[str]:
    return [spec.strip() for spec in specs if _has_model(spec)]


def _with_catch_all(routes: list[Route], to: str | None) -> list[Route]:
    """The routes with `to` as the last. It replaces the file's own catch-all, and keeps its search and vision."""
    if not to:
        return routes
    for index, route in enumerate(routes):
        if route.model == "*":
            return [*routes[:index], Route(to=[to], search=route.search, vision=route.vision)]
    return [*routes, Route(to=[to])]


def _with_search(routes: list[Route], search: list[str]) -> list[Route]:
    """The routes with `search` on the catch-all, and on each other route that has none of its own."""
    if not search:
        return routes
    return [
        route.model_copy(update={"search": search}) if route.model == "*" or not route.search else route
        for route in routes
    ]


def _with_window(routes: list[Route], window: int | None) -> list[Route]:
    """The routes with `window` on the catch-all, or on each of them if there is no catch-all."""
    if window is None:
        return routes
    if window < 1:
        raise BadSetting(f"{_WINDOW}: give a number of tokens, such as 32768.")
    has_catch_all = any(route.model == "*" for route in routes)
    return [
        route.model_copy(update={"context_window": window}) if route.model == "*" or not has_catch_all else route
        for route in routes
    ]


def load(
    config: str | Path | None, to: str | None = None, search: str | None = None, window: int | None = None
) -> Router:
    """The routes of a settings file, with `to` as the catch-all and `search` as the usual search targets."""
    mistakes = Mistakes()
    try:
        with mistakes.noted():
            settings = read_settings(Path(config).expanduser(), mistakes) if config else Settings()
            router = Router(settings, to, search, window)
        mistakes.raise_any()
    except BadSetting as error:
        raise BadSetting(*(_with_file(mistake, config) for mistake in error.mistakes)) from None
    return router


def _with_file(mistake: str, config: str | Path | None) -> str:
    """The mistake, headed by its file unless it is in an option."""
    is_in_option = re.match(r"(toolbridge_(to|search|context_window)|OLLAMA_HOST): ", mistake)
    return f"{config}: {mistake}" if config and not is_in_option else mistake


def _intercepted_hosts(entries: list[str], mistakes: Mistakes) -> set[str]:
    hosts = set(API_HOSTS)
    for entry in entries:
        with mistakes.noted():
            hosts.add(_host(entry))
    return hosts


def _host(entry: str) -> str:
    """The host in an entry of `intercept`, which may be a bare name or a URL."""
    try:
        host = urlsplit(entry.strip() if "//" in entry else f"//{entry.strip()}").hostname
    except ValueError:
        host = None
    if not host or "*" in host:
        raise BadSetting(f'intercept: "{entry}" is not a host. Write each name in full, such as "api.example.com".')
    return host.rstrip(".")
