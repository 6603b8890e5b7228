"""Domain lists: whether one covers a URL, and narrowing one by another."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

import idna


class Place(NamedTuple):
    """A host and a path, spelled so that two spellings of one place are equal. It is a URL, or an entry of a list."""

    host: str  # empty if it has none
    path: str  # empty, or with a slash at the start and none at the end

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.strip().replace("\\", "/")  # as browsers read it
        has_scheme = "://" in text.partition("?")[0]
        try:
            url = urlsplit(text if has_scheme else f"//{text.lstrip('/')}")
        except ValueError:
            return cls("", "")
        path = posixpath.normpath("/" + unquote(url.path).lstrip("/"))
        return cls(_ascii_host(url.hostname or ""), path.rstrip("/"))

    def covers(self, other: "Place") -> bool:
        """Whether `other` is at this host or a subdomain, and at this path or below. A `*` in the path is any text."""
        if not self.host or not f".{other.host}".endswith(f".{self.host}"):
            return False
        pattern = self.path.replace("[", "[[]").replace("?", "[?]")
        return fnmatchcase(other.path, pattern) or fnmatchcase(other.path + "/", pattern + "/*")

    def __str__(self) -> str:
        return self.host + self.path


def _ascii_host(host: str) -> str:
    """A host in lower case and Punycode, with no dot or wildcard around it."""
    host = unquote(host).lower().removeprefix("*.")
    if host.isascii():
        return host.strip(".")
    try:
        return idna.encode(host, uts46=True).decode().strip(".")
    except idna.IDNAError:
        return host.strip(".")


class DomainRules:
    """A search's two domain lists. An empty list restricts nothing."""

    def __init__(self, allowed: Iterable[str], blocked: Iterable[str]) -> None:
        self._allowed = [Place.parse(entry) for entry in allowed]
        self._blocked = [Place.parse(entry) for entry in blocked]

    def objection(self, url: str) -> str | None:
        """Why a page is excluded, as in "a.example, which is in `blocked_domains`", or None if it is not."""
        page = Place.parse(url)
        if self._blocked and not page.host:
            return "a place whose address cannot be held to `blocked_domains`"
        for entry in self._blocked:
            if entry.covers(page):
                return f"{entry}, which is in `blocked_domains`"
        if self._allowed and not any(entry.covers(page) for entry in self._allowed):
            return "a place outside `allowed_domains`"
        return None


def narrowed(allowed: list[str], blocked: list[str], wanted: list[str]) -> list[str]:
    """The places that `allowed` and `wanted` both cover, less the blocked ones. So `wanted` can never widen a list."""
    outer = [Place.parse(entry) for entry in allowed]
    inner = [place for place in map(Place.parse, wanted) if place.host]
    both = [place for place in inner if not outer or any(entry.covers(place) for entry in outer)]
    both += [entry for entry in outer if any(place.covers(entry) for place in inner)]
    excluded = [Place.parse(entry) for entry in blocked]
    kept = [place for place in both if not any(entry.covers(place) for entry in excluded)]
    return list(dict.fromkeys(map(str, kept)))
