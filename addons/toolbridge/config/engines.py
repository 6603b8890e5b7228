"""A search engine is its built-in table, with the user's own `[upstreams.NAME]` laid over it."""

from urllib.parse import urlsplit

from toolbridge.config.settings import BadSetting, Mistakes, check_variable, suggest, validating
from toolbridge.config.upstreams import checked_url
from toolbridge.engines import ENGINES, Engine
from toolbridge.engines.description import Api
from toolbridge.model.json import Json
from toolbridge.profile.sections import Connection

_SETTINGS = ("profile", "base_url", "api_key_env", "key_header", "headers", "default_headers", "max_rest")


def is_engine(name: str, table: Json) -> bool:
    """Whether an upstream is a search engine: it has an engine's name, or gives one as its `profile`."""
    kind = table.get("profile", table.get("protocol", name))
    return isinstance(kind, str) and kind in ENGINES


def read_engine(name: str, table: Json) -> Engine:
    place = f"upstreams.{name}"
    mistakes = Mistakes()
    for key in table:
        with mistakes.noted():
            _check_key(key, place)
    with mistakes.noted():
        engine = _engine(name, {key: value for key, value in table.items() if key in _SETTINGS}, place)
    mistakes.raise_any()
    return engine


def _check_key(key: str, place: str) -> None:
    if key not in _SETTINGS:
        raise BadSetting(f"{place}.{key}: is not a setting of a search engine. {suggest(key, _SETTINGS)}")


def _engine(name: str, table: Json, place: str) -> Engine:
    built_in = ENGINES[table.get("profile", name)]
    values = built_in["connection"] | {key: value for key, value in table.items() if key != "profile"}
    if table.get("api_key_env"):
        values["keyless_headers"] = {}  # the user has named a key, so its absence is a mistake
    with validating("upstreams", name):
        connection = Connection.model_validate(values)
    for variable in connection.key_variables:
        check_variable(variable, f"{place}.api_key_env")

    api = Api.model_validate(built_in["api"])
    usual_url = built_in["connection"].get("base_url", "")
    base_url = _base_url(connection.base_url, usual_url, api.request.path, f"{place}.base_url")
    return Engine(name, connection.model_copy(update={"base_url": base_url}), api)


def _base_url(given: str, usual: str, endpoint: str, place: str) -> str:
    """The address without a pasted endpoint. A bare host gets the path that the engine's usual address has."""
    url = checked_url(given, place)
    path = url.path.rstrip("/") or urlsplit(usual).path
    return url._replace(path=path.removesuffix(endpoint), fragment="").geturl()
