"""An upstream is a stack of tables: the built-in profiles that it builds on, then the user's own."""

import re
import tomllib
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import get_args
from urllib.parse import SplitResult, urlsplit

from toolbridge.config.local_servers import OLLAMA_HOST, ollama_values
from toolbridge.config.moved import current_name
from toolbridge.config.profile_table import in_sections, profile_table
from toolbridge.config.settings import BadSetting, Mistakes, check_variable, suggest, validating
from toolbridge.model.json import Json
from toolbridge.profile import Profile
from toolbridge.profile.sections import ToolKind
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.base.interface import Action


def _built_in_profiles() -> dict[str, Json]:
    """The tables of all the files in `profiles`, by name."""
    tables: dict[str, Json] = {}
    for file in files(__package__).joinpath("profiles").iterdir():
        if file.name.endswith(".toml"):
            tables |= tomllib.loads(file.read_text(encoding="utf-8"))
    return dict(sorted(tables.items()))


PROFILES = _built_in_profiles()

_NO_ADDRESS = "https://unused.invalid"
_MERGED = ("tool_aliases", "headers", "default_headers", "hints", "add", "defaults")


class UpstreamSettings:
    """One upstream's checked tables, from which the profile for any of its models is made."""

    def __init__(self, name: str, table: Json) -> None:
        if "/" in name:
            fix = "take the slash out of its name. In a route, the model follows a slash."
            raise BadSetting(f"upstreams.{name}: {fix}")
        self.name = name
        bases = _base_tables(name, table)
        implied = ollama_values(name, bases[-1], table)
        if "base_url" in implied:
            checked_url(implied["base_url"], OLLAMA_HOST)
        self._bases = [*bases, implied]
        self._table = table
        self._check()

    def profile(self, model: str, overrides: Json) -> Profile:
        """The values for one model. In each table, the first glob under `models` that matches it applies."""
        built_in = [layer for table in self._bases for layer in _layers_for(model, table)]
        users_own = [*_layers_for(model, self._table), overrides]
        profile = _profile([*built_in, *users_own], self.name)
        return replace(profile, set_by_user=frozenset().union(*users_own))

    def _check(self) -> None:
        """Try each of the user's tables by itself, so that a mistake is blamed on the table that holds it."""
        name, models = self.name, self._table.get("models", {})
        if not isinstance(models, dict) or not all(isinstance(values, dict) for values in models.values()):
            raise BadSetting(f'upstreams.{name}.models: write one table for each model, as in "gpt-*" = {{ ... }}.')
        mistakes = Mistakes()
        beneath_models = [*self._bases, {"base_url": _NO_ADDRESS}]  # unless the upstream's own table is sound
        with mistakes.noted():
            _profile([*self._bases, self._table], name)
            beneath_models = [*self._bases, self._table]
        for glob, values in models.items():
            with mistakes.noted():
                if any(key[:1].isdigit() for key in values):
                    fix = 'put a name with a dot in quotes, as in "gpt-5.5".'
                    raise BadSetting(f"upstreams.{name}.models.{glob}: {fix}")
                _profile([*beneath_models, values], f'{name}.models."{glob}"')
        mistakes.raise_any()


def _layers_for(model: str, table: Json) -> list[Json]:
    """A table, and then its values for one model."""
    matching = (values for glob, values in table.get("models", {}).items() if fnmatchcase(model, glob))
    return [table, next(matching, {})]


@cache
def vendor_profile(protocol: str) -> Profile:
    """A stand-in for a protocol's own vendor, to which requests with no route are passed on."""
    table = {"profile": protocol, "base_url": _NO_ADDRESS, "compaction": True}
    table["tool_kinds"] = list(get_args(ToolKind.__value__))
    return UpstreamSettings("", table).profile("", {})


def _base_tables(name: str, table: Json) -> list[Json]:
    """The built-in tables that an upstream builds on, from the most general. A protocol needs none of its own."""
    known = {protocol: {"protocol": protocol} for protocol in PROTOCOLS} | PROFILES
    base = table.get("profile", name if name in known else table.get("protocol"))
    if base is None and isinstance(table.get("base_url"), str):
        base = _likely_protocol(table["base_url"])
    if not isinstance(base, str) or base not in known:
        problem = "is missing." if base is None else f'"{base}" is not a profile.'
        raise BadSetting(f"upstreams.{name}.profile: {problem} {suggest(str(base), known)}")
    tables = [known[current_name(base, table)]]
    while "profile" in tables[0]:
        general = known[tables[0]["profile"]]
        # One vendor never inherits another's address, to which its key would then go.
        tables.insert(0, {key: value for key, value in general.items() if key != "base_url"})
    return tables


def _likely_protocol(base_url: str) -> str:
    """The protocol of an upstream that has only an address: the one that the address shows, or else Chat.

    Nearly every server speaks Chat, and vendors put their Messages endpoint under `/anthropic`.
    """
    path = base_url.strip().partition("?")[0].rstrip("/")
    for protocol in PROTOCOLS.values():
        if path.endswith(protocol.paths[Action.ANSWER]):
            return protocol.name
    return "messages" if "anthropic" in path.split("/")[3:] else "chat"


def _profile(tables: list[Json], name: str) -> Profile:
    """Lay the tables over each other, and check the result. `name` says where a mistake is, under `upstreams`."""
    values: Json = {}
    for table in tables:
        _overlay(values, table)
    place, mistakes = f"upstreams.{name}", Mistakes()
    with mistakes.noted(), validating("upstreams", name):
        flat = dict(profile_table().model_validate(values))
    for variable in _texts(values.get("api_key_env")):
        with mistakes.noted():
            check_variable(variable, f"{place}.api_key_env")
    for url in _texts(values.get("token_url")):
        with mistakes.noted():
            checked_url(url, f"{place}.token_url")
    if isinstance(values.get("base_url"), str):
        with mistakes.noted():
            base_url = _base_url(values["base_url"], values["protocol"], f"{place}.base_url")
    mistakes.raise_any()

    flat["base_url"] = base_url
    flat["key_header"] = flat["key_header"] or PROTOCOLS[flat["protocol"]].key_header
    return in_sections(flat)


def _texts(value: object) -> list[str]:
    """The texts in a setting that may be one, a list, or a mistake."""
    entries = value if isinstance(value, list) else [value]
    return [entry for entry in entries if entry and isinstance(entry, str)]


def _base_url(given: str, protocol: str, place: str) -> str:
    """The address without what people paste along with it: a trailing slash, or a whole endpoint."""
    url = checked_url(given, place)
    path = url.path.rstrip("/")
    for each in PROTOCOLS.values():
        endpoints = [each.paths[action] for action in (Action.ANSWER, Action.COMPACT) if action in each.paths]
        pasted = next((endpoint for endpoint in endpoints if path.endswith(endpoint)), None)
        if pasted is None:
            continue
        if each.name != protocol:
            problem = f"it ends in {pasted}, but the profile speaks {protocol}."
            raise BadSetting(f'{place}: {problem} Set profile = "{each.name}", or end it at the version.')
        path = path.removesuffix(pasted)
        break
    return url._replace(path=path, fragment="").geturl()


def checked_url(text: str, place: str) -> SplitResult:
    """The parts of the URL at `place` in the settings. Raises BadSetting if no request could be sent to it."""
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
