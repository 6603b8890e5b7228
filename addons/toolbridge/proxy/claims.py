"""Who is calling, and which of their requests are the bridge's."""

from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from mitmproxy import http
from mitmproxy.connection import Client
from mitmproxy.net.http import url
from mitmproxy.proxy import mode_specs
from mitmproxy.proxy.context import Context

from toolbridge.config.credentials import REDACTED, is_secret
from toolbridge.config.routing import Router
from toolbridge.exchange.commands import Headers, Incoming
from toolbridge.exchange.endpoints import endpoint_at
from toolbridge.proxy.http_objects import read_headers


def is_stranger(client: Client) -> bool:
    """A redirected connection from this machine has one of its LAN addresses as the peer."""
    return not isinstance(client.proxy_mode, mode_specs.LocalMode) and not is_this_machine(client.peername[0])


def is_this_machine(host: str) -> bool:
    if (address := _address(host)) is None:
        return host == "localhost"
    if address.is_loopback:
        return True
    import psutil  # slow to import, and most set-ups are on loopback

    return any(_address(own.address) == address for addresses in psutil.net_if_addrs().values() for own in addresses)


@lru_cache(maxsize=256)
def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return (address.ipv4_mapped if isinstance(address, IPv6Address) else None) or address


@dataclass(slots=True, repr=False)
class Claim:
    """A request that the bridge will look at. Its credentials leave the flow before any other addon sees it."""

    addressed: tuple[str, str, int] | None
    stranger: bool = False
    trusted: bool = False
    credentials: Headers | None = None

    def hide_credentials(self, request: http.Request, headers: Headers) -> None:
        self.credentials = {name: headers[name] for name in filter(is_secret, headers) if not name.startswith("proxy-")}
        for name in self.credentials:
            request.headers[name] = REDACTED

    def return_credentials(self, request: http.Request) -> None:
        for name, value in (self.credentials or {}).items():
            if request.headers.get(name) == REDACTED:
                request.headers[name] = value.encode("latin-1")

    def incoming(self, request: http.Request) -> Incoming:
        """The request as it stands, which is after any edit in mitmweb."""
        given, hidden = read_headers(request.headers), self.credentials or {}
        secrets = {
            name: hidden.get(name) if value == REDACTED else value for name, value in given.items() if is_secret(name)
        }
        return Incoming(
            request.method,
            request.path,
            {name: value for name, value in given.items() if name not in secrets},
            request.raw_content or b"",
            {name: value for name, value in secrets.items() if value and value != REDACTED},
            self.addressed,
            self.stranger,
            self.trusted,
        )


def claim(request: http.Request, context: Context, tunnelled: bool, stranger: bool, router: Router) -> Claim | None:
    """`tunnelled` says that the connection has a destination of its own. All that a stranger sends is claimed."""
    client, is_api = context.client, endpoint_at(request.path) is not None
    if isinstance(client.proxy_mode, mode_specs.ReverseMode):
        return Claim(None, stranger) if is_api or stranger else None
    if is_api and not tunnelled and not request.host:
        return Claim(None, stranger)  # sent straight to the port, under whatever name the client knows it by

    host, port = url.parse_authority(request.host_header or "", check=False)
    scheme = request.scheme or "http"
    if tunnelled and context.server.address:
        scheme, port = "https" if client.tls else "http", context.server.address[1]
        host = host or client.sni or context.server.address[0]
    elif request.host:
        host, port = request.host, request.port
    explicit = isinstance(client.proxy_mode, mode_specs.RegularMode | mode_specs.UpstreamMode)
    if explicit and port == client.sockname[1] and is_this_machine(host):
        return Claim(None, stranger)
    host = host.lower().rstrip(".")
    return Claim((scheme, host, port or 80), stranger) if stranger or (is_api and host in router.hosts) else None
