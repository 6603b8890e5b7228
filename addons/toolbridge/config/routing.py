"""From a client's model to the targets that serve it.

A model goes by the first of these that applies:

1. A route above the catch-all that matches it.
2. A catch-all that keeps the client's model. OpenRouter's names look just like `UPSTREAM/MODEL`.
3. The target that it names as `UPSTREAM/MODEL`, if some route has that target in its `to`.
4. The target that it names on a loopback upstream, unless the bridge has a client key, and so may serve other people.
5. The catch-all.

So a name alone never sends a prompt to a remote target that the user did not route to.
"""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from urllib.parse import urlsplit

from toolbridge.config.engines import is_engine, read_engine
from toolbridge.config.settings import BadSetting, Route, Settings, check_variable, read_settings, suggest
from toolbridge.config.upstreams import PROFILES, UpstreamSettings
from toolbridge.engines import ENGINES, Engine
from toolbridge.model.json import Json
from toolbridge.profile import Target
from toolbridge.rules.search.ability import SearchTarget
from toolbridge.wire.hosts import is_loopback

API_HOSTS = ("api.anthropic.com", "api.openai.com", "chatgpt.com")
_TO, _SEARCH = "toolbridge_to", "toolbridge_search"


@dataclass(frozen=True, slots=True)
class Destination:
    """A route, worked out for one model."""

    route: str
    targets: list[Target]
    search: list[SearchTarget]
    vision: Target | None = None

    def serves_like(self, other: "Destination | None") -> bool:
        """Whether a request would be served in just the same way by the other, though that may be another route."""
        return other is not None and replace(other, route=self.route) == self


class Router:
    """Checked settings. Building one raises BadSetting for anything that could not be served."""

    def __init__(self, settings: Settings, to: str | None = None, search: str | None = None) -> None:
        """`to` and `search` are the options of those names, which have the last word."""
        searchers = search.split(",") if search else []
        self.settings = settings
        self.routes = _with_search(_with_catch_all(settings.routes, to), searchers)
        self.catch_all = next((route for route in self.routes if route.model == "*"), None)
        self.hosts = {*API_HOSTS, *map(_host, settings.intercept)}
        self.find = lru_cache(maxsize=256)(self._find)
        self._upstreams: dict[str, UpstreamSettings] = {}
        self._engines: dict[str, Engine] = {}
        for name, table in settings.upstreams.items():
            if is_engine(name, table):
                self._engines[name] = read_engine(name, table)
            else:
                self._upstreams[name] = UpstreamSettings(name, table)

        check_variable(settings.client_key_env, "client_key_env")
        for spec in searchers:
            self._check_search(spec, _SEARCH)
        for index, route in enumerate(self.routes):
            place = _TO if to and route is self.routes[-1] else f"routes[{index}].to"
            for spec in route.to:
                self._check(spec, place)
            for spec in route.search:
                self._check_search(spec, f"routes[{index}].search")
            if route.vision is not None:
                self._check_vision(route.vision, f"routes[{index}].vision")

    def destination(self, route: Route, model: str) -> Destination:
        """Work out a route's targets for the model that a client asked for."""
        limits = route.model_dump(include={"max_output_tokens", "context_window", "efforts"}, exclude_none=True)
        search = [self._engines.get(spec.strip()) or self._target(spec, model, {}) for spec in route.search]
        vision = self._target(route.vision, model, {}) if route.vision else None
        return Destination(route.model, [self._target(spec, model, limits) for spec in route.to], search, vision)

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
        name = spec.partition("/")[0]
        if self.settings.client_key_env or spec != spec.strip():
            return None
        if name not in self._upstreams:
            if "base_url" not in PROFILES.get(name, {}) or name in self._engines:
                return None
            self._upstreams[name] = UpstreamSettings(name, {})
        host = urlsplit(self._target(spec, "", {}).connection.base_url).hostname
        if not is_loopback(host or ""):
            return None
        return Route(model=spec, to=[spec], search=self.catch_all.search if self.catch_all else [])

    def _target(self, spec: str, model: str, limits: Json) -> Target:
        name, _, fixed = spec.strip().partition("/")
        return Target(name, fixed or model, self._upstreams[name].profile(fixed or model, limits))

    def _is_engine(self, name: str) -> bool:
        return name in self._engines or (name in ENGINES and name not in self._upstreams)

    def _check_search(self, spec: str, place: str) -> None:
        name, slash, _ = spec.strip().partition("/")
        if self._is_engine(name):
            if slash:
                raise BadSetting(f'{place}: a search engine has no models. Write "{name}".')
            self._add_engine(name, place)
            return
        if not slash and name not in self._upstreams and name not in PROFILES:
            fix = suggest(name, [*self._engines, *ENGINES])
            raise BadSetting(f'{place}: "{name}" is neither a search engine nor an UPSTREAM/MODEL. {fix}')
        self._check(spec, place)
        if not self._target(spec, "", {}).search_ability:
            fix = f'Name an engine ({", ".join(ENGINES)}) or an upstream that has, such as "openai/gpt-5.5".'
            raise BadSetting(f'{place}: "{spec}" has no hosted web search. {fix}')

    def _add_engine(self, name: str, place: str) -> None:
        """Make a built-in engine known, unless the settings have a table for it."""
        if name in self._engines:
            return
        if "base_url" not in ENGINES[name]["connection"]:
            raise _no_address(name, place)
        self._engines[name] = read_engine(name, {})

    def _check_vision(self, spec: str, place: str) -> None:
        self._check(spec, place)
        target = self._target(spec, "", {})
        if not target.model:
            raise BadSetting(f'{place}: name the model too, as in "ollama/qwen3-vl".')
        if target.profile.limits.images is False:
            raise BadSetting(f'{place}: "{spec}" takes no images. Name a model that does, such as "ollama/qwen3-vl".')

    def _check(self, spec: str, place: str) -> None:
        """Check one `UPSTREAM/MODEL`, and set up a built-in upstream the first time that a route names it."""
        name, _, model = spec.strip().partition("/")
        if "," in model or model != model.strip():
            raise BadSetting(
                f'{place}: write one UPSTREAM/MODEL. Fallbacks are a list in a route: to = ["a/x", "b/y"].'
            )
        if name in self._upstreams:
            return
        if self._is_engine(name):
            raise BadSetting(f'{place}: "{name}" is a search engine, and has no models. Name it in `search`.')
        if name not in PROFILES:
            known = [*self._upstreams, *(name for name, table in PROFILES.items() if "base_url" in table)]
            raise BadSetting(f'{place}: "{name}" is not an upstream. Write UPSTREAM/MODEL. {suggest(name, known)}')
        if "base_url" not in PROFILES[name]:
            raise _no_address(name, place)
        self._upstreams[name] = UpstreamSettings(name, {})


def is_glob(pattern: str) -> bool:
    """Whether a route's `model` stands for many names, and not for one."""
    return any(char in pattern for char in "*?[")


def _has_model(spec: str) -> bool:
    """Whether it is written `UPSTREAM/MODEL`. A bare `UPSTREAM` keeps the client's model."""
    return bool(spec.strip().partition("/")[2])


def _with_models(specs: list[str]) -> list[str]:
    return [spec.strip() for spec in specs if _has_model(spec)]


def _no_address(name: str, place: str) -> BadSetting:
    return BadSetting(f'{place}: "{name}" has no address of its own. Add [upstreams.{name}] with a base_url.')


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


def load(config: str | Path | None, to: str | None = None, search: str | None = None) -> Router:
    """The routes of a settings file, with `to` as the catch-all and `search` as the usual search targets."""
    try:
        return Router(read_settings(Path(config).expanduser()) if config else Settings(), to, search)
    except BadSetting as error:
        in_file = config and not str(error).startswith((f"{_TO}: ", f"{_SEARCH}: "))
        raise BadSetting(f"{config}: {error}" if in_file else str(error)) from None


def _host(entry: str) -> str:
    """The host in an entry of `intercept`, which may be a bare name or a URL."""
    try:
        host = urlsplit(entry.strip() if "//" in entry else f"//{entry.strip()}").hostname
    except ValueError:
        host = None
    if not host or "*" in host:
        raise BadSetting(f'intercept: "{entry}" is not a host. Write each name in full, such as "api.example.com".')
    return host.rstrip(".")
