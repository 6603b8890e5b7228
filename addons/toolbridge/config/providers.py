"""The upstreams and search engines that routes can name: those with a table in the settings, and the built-in ones."""

from urllib.parse import urlsplit

from toolbridge.config.engines import is_engine, read_engine
from toolbridge.config.settings import BadSetting, Mistakes, suggest
from toolbridge.config.upstreams import PROFILES, UpstreamSettings
from toolbridge.engines import ENGINES, Engine
from toolbridge.model.json import Json
from toolbridge.profile import Target
from toolbridge.rules.search.ability import SearchTarget
from toolbridge.wire.hosts import is_loopback


class Providers:
    """A `spec` is what a route says: `UPSTREAM/MODEL`, a bare `UPSTREAM`, or an engine's name.

    Each `check_` method raises BadSetting for a spec that cannot be used at `place` in the settings. It also sets up a
    built-in upstream or engine the first time that one is named, so a spec is checked before it is looked up.
    """

    def __init__(self, tables: dict[str, Json], mistakes: Mistakes) -> None:
        self._upstreams: dict[str, UpstreamSettings] = {}
        self._engines: dict[str, Engine] = {}
        for name, table in tables.items():
            with mistakes.noted():
                if is_engine(name, table):
                    self._engines[name] = read_engine(name, table)
                else:
                    self._upstreams[name] = UpstreamSettings(name, table)
        # A route that names one of these is not blamed for the mistake in its table.
        self._broken = tables.keys() - self._upstreams.keys() - self._engines.keys()

    # Looking up

    def target(self, spec: str, clients_model: str, limits: Json) -> Target:
        name, _, model = spec.strip().partition("/")
        model = model or clients_model
        return Target(name, model, self._upstreams[name].profile(model, limits))

    def searcher(self, spec: str, clients_model: str) -> SearchTarget:
        return self._engines.get(spec.strip()) or self.target(spec, clients_model, {})

    def is_on_loopback(self, spec: str) -> bool:
        """Whether a spec, which no route need have, names an upstream on this machine."""
        name = spec.partition("/")[0]
        if name not in self._upstreams:
            if "base_url" not in PROFILES.get(name, {}) or name in self._engines:
                return False
            self._upstreams[name] = UpstreamSettings(name, {})
        return is_loopback(urlsplit(self.target(spec, "", {}).connection.base_url).hostname or "")

    # Checking

    def check_target(self, spec: str, place: str) -> None:
        name, _, model = spec.strip().partition("/")
        if "," in model or model != model.strip():
            fix = 'Fallbacks are a list in a route: to = ["a/x", "b/y"].'
            raise BadSetting(f"{place}: write one UPSTREAM/MODEL. {fix}")
        if name in self._upstreams or name in self._broken:
            return
        if self._is_engine(name):
            raise BadSetting(f'{place}: "{name}" is a search engine, and has no models. Name it in `search`.')
        if name not in PROFILES:
            built_in = [each for each, table in PROFILES.items() if "base_url" in table]
            fix = suggest(name, [*self._upstreams, *sorted(self._broken), *built_in])
            raise BadSetting(f'{place}: "{name}" is not an upstream. Write UPSTREAM/MODEL. {fix}')
        if "base_url" not in PROFILES[name]:
            raise _no_address(name, place)
        self._upstreams[name] = UpstreamSettings(name, {})

    def check_search(self, spec: str, place: str) -> None:
        name, slash, _ = spec.strip().partition("/")
        if "," in spec:
            raise BadSetting(f'{place}: write fallbacks as a list: search = ["searxng", "tavily"].')
        if name in self._broken:
            return
        if self._is_engine(name):
            if slash:
                raise BadSetting(f'{place}: a search engine has no models. Write "{name}".')
            self._add_engine(name, place)
            return
        if not slash and name not in self._upstreams and name not in PROFILES:
            fix = suggest(name, [*self._engines, *ENGINES])
            raise BadSetting(f'{place}: "{name}" is neither a search engine nor an UPSTREAM/MODEL. {fix}')
        self.check_target(spec, place)
        if not self.target(spec, "", {}).search_ability:
            fix = f'Name an engine ({", ".join(ENGINES)}) or an upstream that has, such as "openai/gpt-5.5".'
            raise BadSetting(f'{place}: "{spec}" has no hosted web search. {fix}')

    def check_vision(self, spec: str, place: str) -> None:
        if spec.strip().partition("/")[0] in self._broken:
            return
        self.check_target(spec, place)
        target = self.target(spec, "", {})
        if not target.model:
            raise BadSetting(f'{place}: name the model too, as in "ollama/qwen3-vl".')
        if target.profile.limits.images is False:
            raise BadSetting(f'{place}: "{spec}" takes no images. Name a model that does, such as "ollama/qwen3-vl".')

    def _is_engine(self, name: str) -> bool:
        return name in self._engines or (name in ENGINES and name not in self._upstreams)

    def _add_engine(self, name: str, place: str) -> None:
        """Make a built-in engine known, unless the settings have a table for it."""
        if name in self._engines:
            return
        if "base_url" not in ENGINES[name]["connection"]:
            raise _no_address(name, place)
        self._engines[name] = read_engine(name, {})


def _no_address(name: str, place: str) -> BadSetting:
    return BadSetting(f'{place}: "{name}" has no address of its own. Add [upstreams.{name}] with a base_url.')
