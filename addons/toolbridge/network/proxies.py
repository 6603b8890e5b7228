"""Which proxy, if any, a request goes through."""

import socket
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

from yarl import URL

from toolbridge.network.sockets import Listeners, is_listener
from toolbridge.wire.hosts import is_loopback

_SCHEMES = ("https", "http")


class UnusableProxy(Exception):
    """A request should go through a proxy that the pool cannot use. Going direct might break the user's rules."""


@dataclass(frozen=True, slots=True, repr=False)
class Proxy:
    source: str  # the variable or option that named it
    url: URL | None  # with any login. None if it is not an HTTP proxy's.

    @classmethod
    def parse(cls, source: str, text: str) -> "Proxy":
        """As for curl, a proxy with no scheme speaks HTTP."""
        try:
            url = URL(text if "://" in text else f"http://{text}")
        except ValueError:
            return cls(source, None)
        if "@" in url.path_qs + url.fragment:  # a password holds a bare /, ? or #, and its start was read as the port
            return cls(source, None)
        return cls(source, url if url.scheme in _SCHEMES and url.host else None)

    def __str__(self) -> str:
        """Where it is, without its login."""
        if self.url is None:
            problem = f"{self.source} is not an http:// or https:// proxy, or its login is not percent-encoded."
            return f"{problem} Change or unset it, or use NO_PROXY."
        return f"{self.url.origin()} (from {self.source})"

    def is_the_bridge(self, listeners: Listeners) -> bool:
        """A shell that points its clients at the bridge has often started the bridge too."""
        if self.url is None or not any(port == self.url.port for _, port, *_ in listeners()):
            return False
        try:
            found = socket.getaddrinfo(self.url.host, self.url.port, type=socket.SOCK_STREAM)
        except OSError:
            return False
        return any(is_listener(str(address[0]), int(address[1]), listeners) for *_, address in found)


@dataclass(frozen=True, slots=True)
class Proxies:
    by_scheme: dict[str, Proxy] = field(default_factory=dict)  # the scheme of the request's URL
    exempt: tuple[str, ...] = ()  # the entries of NO_PROXY

    @classmethod
    def only(cls, proxy: Proxy) -> "Proxies":
        return cls(dict.fromkeys(_SCHEMES, proxy))

    @classmethod
    def from_environment(cls) -> "Proxies":
        """HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Their lower-case forms come first."""
        given = getproxies_environment()
        named = [scheme for scheme in _SCHEMES if scheme in given]
        by_scheme = {scheme: Proxy.parse(f"{scheme.upper()}_PROXY", given[scheme].strip()) for scheme in named}
        return cls(by_scheme, tuple(given.get("no", "").lower().replace(",", " ").split()))

    def for_url(self, url: URL) -> URL | None:
        """The proxy for a request, or None to go direct. A proxy cannot reach this machine's loopback."""
        proxy, host = self.by_scheme.get(url.scheme), (url.host or "").lower().rstrip(".")
        if proxy is None or is_loopback(host) or any(_covers(entry, host, url.port) for entry in self.exempt):
            return None
        if proxy.url is None:
            raise UnusableProxy(str(proxy))
        return proxy.url


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Whether an entry of NO_PROXY covers a server.

    An entry is `*`, an address, a network such as 10.0.0.0/8, or a domain with its subdomains. It may end in a port.
    """
    if entry == "*":
        return True
    try:
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
        return f".{host}".endswith(f".{domain}")
