"""An upstream is a stack of tables: the built-in profiles that it builds on, then the user's own."""

import re
import tomllib
from fnmatch import fnmatchcase
from importlib.resources import files
from urllib.parse import urlsplit

from toolbridge.config.settings import BadSetting, suggest, validating
from toolbridge.model.json import Json
from toolbridge.model.profile import Profile

PROFILES: dict[str, Json] = tomllib.loads(files(__package__).joinpath("profiles.toml").read_text(encoding="utf-8"))

_ENDPOINT = re.compile(r"(/responses(/compact)?|/chat/completions|/messages)?/*$")
_MERGED = ("tool_aliases", "headers", "default_headers", "hints", "add", "defaults")


class Upstream:
    def __init__(self, name: str, table: Json) -> None:
        self.name = name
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
        self.profile("", {})
        for values in models.values():
            self.profile("", values)

    def profile(self, model: str, overrides: Json) -> Profile:
        values: Json = {}
        for table in self._tables:
            _overlay(values, table)
            _overlay(values, next((v for glob, v in table.get("models", {}).items() if fnmatchcase(model, glob)), {}))
        _overlay(values, overrides)
        if isinstance(values.get("base_url"), str):
            values["base_url"] = self._base_url(values["base_url"])
        with validating("upstreams", self.name):
            profile = Profile.model_validate(values)
        if profile.api_key_env and not re.fullmatch(r"[A-Za-z_]\w{0,47}", profile.api_key_env):
            raise BadSetting(f"upstreams.{self.name}.api_key_env: give the variable's name, not the key itself.")
        return profile

    def _base_url(self, text: str) -> str:
        """People paste a trailing slash, or the whole endpoint."""
        try:
            url = urlsplit(text.strip())
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or not re.fullmatch(r"[!-~]+", url.geturl()):
            raise BadSetting(f'upstreams.{self.name}.base_url: write a URL such as "https://host/v1".')
        if url.username:
            raise BadSetting(f"upstreams.{self.name}.base_url: move the credentials to api_key_env or headers.")
        return url._replace(path=_ENDPOINT.sub("", url.path, count=1), fragment="").geturl()


def _overlay(values: Json, table: Json) -> None:
    for key, value in table.items():
        if key in _MERGED and isinstance(value, dict):
            values[key] = values.get(key, {}) | value
        elif key not in ("profile", "models"):
            values[key] = value
