"""From a client's model to the targets that serve it."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from urllib.parse import urlsplit

from toolbridge.config.settings import BadSetting, Route, Settings, check_variable, read_settings, suggest
from toolbridge.config.upstreams import PROFILES, UpstreamSettings
from toolbridge.model.json import Json
from toolbridge.profile import Target

API_HOSTS = ("api.anthropic.com", "api.openai.com", "chatgpt.com")
_TO = "toolbridge_to"


@dataclass(frozen=True, slots=True)
class Destination:
    """A route, worked out for one model."""

    route: str
    targets: list[Target]
    search: Target | None
    vision: Target | None = None


class Router:
    """Checked settings. Building one raises BadSetting for anything that could not be served."""

    def __init__(self, settings: Settings, to: str | None = None) -> None:
        self.settings = settings
        self.routes = [*settings.routes, *([Route(to=[to])] if to else [])]
        self.hosts = {*API_HOSTS, *map(_host, settings.intercept)}
        self._upstreams = {name: UpstreamSettings(name, table) for name, table in settings.upstreams.items()}
        self.find = lru_cache(maxsize=256)(self._find)

        check_variable(settings.client_key_env, "client_key_env")
        if to and any(route.model == "*" for route in settings.routes):
            # The option is the later word, so it replaces the file's own catch-all and keeps its search and vision.
            index = next(index for index, route in enumerate(self.routes) if route.model == "*")
            replaced = self.routes[index]
            self.routes[index:] = [Route(to=[to], search=replaced.search, vision=replaced.vision)]
        for index, route in enumerate(self.routes):
            place = _TO if to and route is self.routes[-1] else f"routes[{index}].to"
            for spec in route.to:
                self._check(spec, place)
            if route.vision is not None:
                self._check_vision(route.vision, f"routes[{index}].vision")
            if route.search is not None:
                self._check(route.search, f"routes[{index}].search")
                if not self._target(route.search, "", {}).profile.search_ability:
                    raise BadSetting(
                        f'routes[{index}].search: "{route.search}" has no hosted web search. '
                        'Name an upstream that has, such as "openai/gpt-5.5".'
                    )

    def destination(self, route: Route, model: str) -> Destination:
        """Work out a route's targets for the model that a client asked for."""
        limits = route.model_dump(include={"max_output_tokens", "context_window", "efforts"}, exclude_none=True)
        search = self._target(route.search, model, {}) if route.search else None
        vision = self._target(route.vision, model, {}) if route.vision else None
        return Destination(route.model, [self._target(spec, model, limits) for spec in route.to], search, vision)

    def warnings(self) -> list[str]:
        """What is valid, and probably not what was meant."""
        return [
            f'the route for "{later.model}" is never used, because "{earlier.model}" comes first. Move it up.'
            for earlier, later in combinations(self.settings.routes, 2)
            if fnmatchcase(later.model, earlier.model)
        ]

    def targets(self) -> list[Target]:
        """All that the routes name. One that keeps the client's model has the route's glob in its place."""
        found = (self.destination(route, route.model) for route in self.routes)
        return [target for each in found for target in (*each.targets, each.search, each.vision) if target]

    def models(self) -> list[str]:
        """The names that a client can ask for: literal patterns, and the models behind the globs."""
        names = []
        for route in self.routes:
            is_glob = any(char in route.model for char in "*?[")
            if is_glob:
                names += [spec.partition("/")[2] for spec in route.to]
            else:
                names.append(route.model)
        return [name for name in dict.fromkeys(names) if name and self.find(name)]

    def _find(self, model: str) -> Destination | None:
        for route in self.routes:
            if fnmatchcase(model, route.model):
                return self.destination(route, model)
        return None

    def _target(self, spec: str, model: str, limits: Json) -> Target:
        name, _, fixed = spec.strip().partition("/")
        return Target(name, fixed or model, self._upstreams[name].profile(fixed or model, limits))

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
        if name not in PROFILES:
            known = [*self._upstreams, *(name for name, table in PROFILES.items() if "base_url" in table)]
            raise BadSetting(f'{place}: "{name}" is not an upstream. Write UPSTREAM/MODEL. {suggest(name, known)}')
        if "base_url" not in PROFILES[name]:
            raise BadSetting(f'{place}: "{name}" has no address of its own. Add [upstreams.{name}] with a base_url.')
        self._upstreams[name] = UpstreamSettings(name, {})


def load(config: str | Path | None, to: str | None = None) -> Router:
    """The routes of a settings file, with `to` as the catch-all."""
    try:
        return Router(read_settings(Path(config).expanduser()) if config else Settings(), to)
    except BadSetting as error:
        in_file = config and not str(error).startswith(f"{_TO}: ")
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
