"""Reading a request's path as a lenient server would, so that no spelling of an API path gets past the bridge."""

import posixpath
from collections.abc import Iterable
from urllib.parse import unquote

_USUAL_PREFIXES = ("", "/v1", "/backend-api/codex", "/v1/v1")  # the last comes from a base URL with one /v1 too many


def ending(path: str, names: Iterable[str]) -> str | None:
    """The first of `names`, such as "/chat/completions", that the path ends in."""
    path = _normal(path)
    for name in names:
        if path.endswith(name):
            return name
    return None


def has_usual_prefix(path: str, name: str) -> bool:
    """Whether what comes before `name` in the path is what the vendors put there."""
    return _normal(path).removesuffix(name) in _USUAL_PREFIXES


def plain_path(path: str) -> str:
    """The path without its query, fragment, parameters, escapes, dot segments and spare slashes."""
    bare = path.partition("?")[0].partition("#")[0]
    folder, slash, last = bare.rpartition("/")
    name, _, parameters = last.partition(";")
    if ":" not in parameters:  # in Google's MODEL:ACTION, a semicolon before the colon is part of the model's name
        bare = folder + slash + name
    return posixpath.normpath("/" + unquote(bare).lstrip("/"))


def _normal(path: str) -> str:
    return plain_path(path).lower()
