"""An upstream is a stack of tables: the built-in profiles that it builds on, then the user's own."""

import re
import tomllib
from fnmatch import fnmatchcase
from importlib.resources import files
from urllib.parse import SplitResult, urlsplit

from toolbridge.config.settings import BadSetting, check_variable, suggest, validating
from toolbridge.model.json import Json
from toolbridge.model.profile import Profile

PROFILES: dict[str, Json] = tomllib.loads(files(__package__).joinpath("profiles.toml").read_text(encoding="utf-8"))

_ENDPOINT = re.compile(
    r"(/(?P<responses>responses(/compact)?)|/(?P<chat>chat/completions)|/(?P<messages>messages))?/*$"
)
_MERGED = ("tool_aliases", "headers", "default_headers", "hints", "add", "defaults")


class Upstream:
    def __init__(self, name: str, table: Json) -> None:
        self.name = name
        if "/" in name:
            raise BadSetting(
                f"upstreams.{name}: take the slash out of its name. In a route, the model follows a slash."
            )
        base = table.get("profile", name if name in PROFILES else table.get("protocol"))
        if not isinstance(base, str) or base not in PROFILES:
            problem = "is missing." if base is None else f'"{base}" is not a profile.'
            raise BadSetting(f"upstreams.{name}.profile: {problem} {suggest(str(base), PROFILES)}")
        self._tables = [table]
        while base:
            self._tables.insert(0, PROFILES[base])
            base = PROFILES[base].get("profile")

        models = table.get("models", {})
        if not isinstance(models, dict) or not all(isinstance(values, dict) for values in models.values()):
            raise BadSetting(f'upstreams.{name}.models: write one table for each model, as in "gpt-*" = {{ ... }}.')
        self._tables[-1] = table | {"models": {}}  # so that each mistake is blamed on the table that holds it
        self.profile("", {})
        for glob, values in models.items():
            if any(key[:1].isdigit() for key in values):
                raise BadSetting(f'upstreams.{name}.models.{glob}: put a name with a dot in quotes, as in "gpt-5.5".')
            self.profile("", values, f'.models."{glob}"')
        self._tables[-1] = table

    def profile(self, model: str, overrides: Json, within: str = "") -> Profile:
        place = f"upstreams.{self.name}{within}"
        values: Json = {}
        for table in self._tables:
            _overlay(values, table)
            _overlay(values, next((v for glob, v in table.get("models", {}).items() if fnmatchcase(model, glob)), {}))
        _overlay(values, overrides)
        with validating("upstreams", f"{self.name}{within}"):
            profile = Profile.model_validate(values)
        check_variable(profile.api_key_env, f"{place}.api_key_env")
        if profile.token_url:
            _url(profile.token_url, f"{place}.token_url")
        return profile.model_copy(update={"base_url": _base_url(profile, f"{place}.base_url")})


def _base_url(profile: Profile, place: str) -> str:
    """People paste a trailing slash, or the whole endpoint."""
    url = _url(profile.base_url, place)
    endpoint = next(_ENDPOINT.finditer(url.path))
    implied = next((protocol for protocol, path in endpoint.groupdict().items() if path), profile.protocol)
    if implied != profile.protocol:
        problem = f"it ends in {endpoint[1]}, but the profile speaks {profile.protocol}."
        raise BadSetting(f'{place}: {problem} Set profile = "{implied}", or end it at the version.')
    return url._replace(path=url.path[: endpoint.start()], fragment="").geturl()


def _url(text: str, place: str) -> SplitResult:
    try:
        url = urlsplit(text.strip())
        usable = url.scheme in ("http", "https") and url.hostname and url.hostname.encode("idna") and url.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", url.geturl()):
        raise BadSetting(f'{place}: write a URL such as "https://host/v1".')
    if url.username or url.password:
        raise BadSetting(f"{place}: move the credentials to api_key_env or headers.")
    return url


def _overlay(values: Json, table: Json) -> None:
    for key, value in table.items():
        if key in _MERGED and isinstance(value, dict):
            values[key] = values.get(key, {}) | value
        elif key not in ("profile", "models"):
            values[key] = value
