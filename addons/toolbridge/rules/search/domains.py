"""Domain lists: whether one covers a URL, and narrowing one by another."""

import posixpath
import re
import socket
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv6Address
from typing import NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

import idna

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f:]+")  # a name in ASCII, or an address
_NUMBERS = re.compile(r"(0x[0-9a-f]+|[0-9]+)(\.(0x[0-9a-f]+|[0-9]+)){0,3}")  # any spelling of an IPv4 address
_PARAMETERS = re.compile(r";[^/]*")  # of a path's segment
_READ_AS_MARKUP = re.compile(r"[%\\?#\s]")  # in a path
_LONGEST_HOST = 1024  # before it is encoded. No real one is over 253 after that.


class Place(NamedTuple):
    """A host and a path, spelled so that two spellings of one place are equal. It is a URL, or an entry of a list."""

    host: str  # empty if it has none, or one that no server could have
    path: str  # empty, or with a slash at the start and none at the end

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls.readings(text)[0]

    @classmethod
    def readings(cls, text: str) -> list[Self]:
        """Each place that a server may take a URL for, the usual one first. Servers differ on `%2F`, `//` and `;`."""
        text = text.strip().replace("\\", "/")  # as browsers read it
        try:
            url = urlsplit(text if _SCHEME.match(text) else f"//{text.lstrip('/')}")
        except ValueError:
            return [cls("", "")]
        host = _ascii_host(url.hostname or "")
        paths = [_normalised(url.path), _as_browsers_send(url.path), _normalised(_PARAMETERS.sub("", url.path))]
        return [cls(host, unicodedata.normalize("NFC", path).rstrip("/")) for path in dict.fromkeys(paths)]

    def covers(self, other: "Place") -> bool:
        """Whether `other` is at this host or a subdomain, and at this path or below. A `*` in the path is any text."""
        if not self.host or not f".{other.host}".endswith(f".{self.host}"):
            return False
        if not self.path:
            return True
        pattern = self.path.replace("[", "[[]").replace("?", "[?]")
        folder = other.path + "/"  # as it may have been written, which `/blog/*` covers
        return fnmatchcase(other.path, pattern) or fnmatchcase(folder, pattern) or fnmatchcase(folder, pattern + "/*")

    def in_any_case(self) -> "Place":
        """This place as a block list sees it. Many servers ignore the case of a path, so `/Ads` blocks `/ads` too."""
        return Place(self.host, self.path.casefold())

    def __str__(self) -> str:
        """An entry that reads as this place again. What a second reading would decode or drop is encoded."""
        return self.host + _READ_AS_MARKUP.sub(lambda found: quote(found[0]), self.path)


def _normalised(path: str) -> str:
    """A path as a file server reads it: decoded first, and then with no `.`, `..` or empty segment."""
    return posixpath.normpath("/" + unquote(path).lstrip("/"))


def _as_browsers_send(path: str) -> str:
    """A path in which `%2F` parts no segments, and `..` takes an empty segment back as it does any other."""
    segments: list[str] = []
    for segment in map(unquote, path.split("/")):
        if segment == "..":
            del segments[-1:]
        elif segment != ".":
            segments.append(segment)
    return "/" + "/".join(filter(None, segments))


def _ascii_host(host: str) -> str:
    """A host in lower case and Punycode, with no dot or wildcard around it. Empty if it is no host."""
    host = unquote(host).lower().removeprefix("*.")
    if len(host) > _LONGEST_HOST:
        return ""
    if not host.isascii():
        try:
            labels = idna.uts46_remap(host, std3_rules=False).split(".")
        except idna.IDNAError:
            return ""
        # Browsers open names that `idna.encode` rejects, such as those with an underscore or an emoji.
        host = ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)
    host = host.strip(".")
    if _NUMBERS.fullmatch(host):
        with suppress(OSError):
            host = socket.inet_ntoa(socket.inet_aton(host))
    elif ":" in host:
        with suppress(ValueError):
            address = IPv6Address(host)
            host = str(address.ipv4_mapped or address)
    return host if _HOST.fullmatch(host) else ""


class _Entries:
    """The entries of one list by host, so that a long list costs a page no more than a short one."""

    def __init__(self, places: Iterable[Place]) -> None:
        self.by_host: dict[str, list[Place]] = {}
        for place in places:
            self.by_host.setdefault(place.host, []).append(place)

    def __bool__(self) -> bool:
        return bool(self.by_host)

    def covering(self, page: Place) -> Place | None:
        """An entry that covers `page`, if any does."""
        host = page.host
        while host:
            for entry in self.by_host.get(host, ()):
                if entry.covers(page):
                    return entry
            host = host.partition(".")[2]
        return None


class DomainRules:
    """A search's two domain lists. An empty list restricts nothing."""

    def __init__(self, allowed: Iterable[str], blocked: Iterable[str]) -> None:
        self._allowed = _Entries(Place.parse(entry) for entry in allowed)
        self._blocked = _Entries(Place.parse(entry).in_any_case() for entry in blocked)

    @property
    def allowed_hosts(self) -> list[str]:
        """The hosts on which some page is allowed."""
        return list(self._allowed.by_host)

    @property
    def blocked_hosts(self) -> list[str]:
        """The hosts on which every page is blocked."""
        return [host for host, entries in self._blocked.by_host.items() if Place(host, "") in entries]

    def objection(self, url: str) -> str | None:
        """Why a page is excluded, as in "a.example, which is in `blocked_domains`", or None if it is not."""
        objections = map(self._objection_to, Place.readings(url))
        return next(filter(None, objections), None)

    def _objection_to(self, page: Place) -> str | None:
        if self._blocked and not page.host:
            return "a place whose address cannot be held to `blocked_domains`"
        entry = self._blocked.covering(page.in_any_case())
        if entry is not None:
            return f"{entry}, which is in `blocked_domains`"
        if self._allowed and self._allowed.covering(page) is None:
            return "a place outside `allowed_domains`"
        return None


def narrowed(allowed: list[str], blocked: list[str], wanted: list[str]) -> list[str]:
    """The places that `allowed` and `wanted` both cover, less the blocked ones. So `wanted` can never widen a list."""
    outer = [Place.parse(entry) for entry in allowed]
    inner = [place for place in map(Place.parse, wanted) if place.host]
    outer_entries, inner_entries = _Entries(outer), _Entries(inner)
    both = [place for place in inner if not outer or outer_entries.covering(place)]
    both += [place for place in outer if inner_entries.covering(place)]
    excluded = _Entries(Place.parse(entry).in_any_case() for entry in blocked)
    kept = [place for place in both if not excluded.covering(place.in_any_case())]
    return list(dict.fromkeys(map(str, kept)))
