"""Who is calling, and which of their requests are the bridge's to look at."""

from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import parse_qsl, unquote

from mitmproxy import http
from mitmproxy.connection import Client
from mitmproxy.net.http import url
from mitmproxy.proxy import mode_specs
from mitmproxy.proxy.context import Context

from toolbridge.config.credentials import is_secret
from toolbridge.config.login import fits_header
from toolbridge.config.redaction import REDACTED
from toolbridge.config.routing import Router
from toolbridge.exchange.commands import Headers, Incoming
from toolbridge.network.addresses import own_addresses
from toolbridge.network.sockets import Listeners, is_listener
from toolbridge.protocols import PROTOCOLS, endpoint_at
from toolbridge.protocols.unbridged import unbridged_api_at
from toolbridge.proxy.http_objects import read_headers
from toolbridge.proxy.state import State


def is_stranger(client: Client) -> bool:
    """Whether the client is on another machine. Local mode captures only this machine's programs."""
    return not isinstance(client.proxy_mode, mode_specs.LocalMode) and not is_this_machine(client.peername[0])


def is_this_machine(host: str) -> bool:
    """Whether `host` is one of this machine's addresses. A redirected connection comes from one on the LAN."""
    address = _address(host)
    if address is None:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified or address in own_addresses()


@lru_cache(maxsize=256)
def _address(host: str) -> IPv4Address | IPv6Address | None:
    """The IP address that `host` spells, if it is not a name."""
    try:
        address = ip_address(host.partition("%")[0])
    except ValueError:
        return None
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address


def host_name(host: str) -> str:
    """A host as `Router.hosts` spells it."""
    return host.lower().rstrip(".")


@dataclass(slots=True, repr=False)
class Claim:
    """A request that the bridge will look at. Its credentials leave the flow before any other addon sees it."""

    addressed: tuple[str, str, int] | None  # None if it was sent to the bridge itself
    stranger: bool = False
    trusted: bool = False
    credentials: Headers | None = None
    reverse_host: str | None = None  # in reverse mode, the client's `Host`, which mitmproxy goes on to overwrite
    path_with_keys: str | None = None  # the path as it came, if its query held a credential

    def hide_credentials(self, request: http.Request, headers: Headers) -> None:
        self.credentials = {name: headers[name] for name in filter(is_secret, headers) if not name.startswith("proxy-")}
        for name in self.credentials:
            request.headers[name] = REDACTED
        without_keys = _without_keys(request.path)
        if without_keys != request.path:
            self.path_with_keys, request.path = request.path, without_keys

    def return_credentials(self, request: http.Request) -> None:
        for name, value in (self.credentials or {}).items():
            if request.headers.get(name) == REDACTED:
                request.headers[name] = value.encode("latin-1")
        if self.path_with_keys and request.path == _without_keys(self.path_with_keys):
            request.path = self.path_with_keys

    def incoming(self, request: http.Request) -> Incoming:
        """The request as it stands, which is after any edit in mitmweb."""
        hidden = self.credentials or {}
        headers: Headers = {}
        credentials = _keys_in_query(self.path_with_keys or request.path)
        for name, value in read_headers(request.headers).items():
            if not is_secret(name):
                headers[name] = value
                continue
            credential = hidden.get(name) if value == REDACTED else value
            if credential and credential != REDACTED:
                credentials[name] = credential
        if self.reverse_host is not None:
            headers["host"] = self.reverse_host
        return Incoming(
            request.method,
            request.path,
            headers,
            request.raw_content or b"",
            credentials,
            self.addressed,
            self.stranger,
            self.trusted,
            fronts_server=self.reverse_host is not None,
        )


def _without_keys(path: str) -> str:
    """The path with each credential in its query redacted."""
    bare, mark, query = path.partition("?")
    pairs = []
    for pair in query.split("&"):
        name, _, value = pair.partition("=")
        pairs.append(f"{name}={REDACTED}" if value and is_secret(unquote(name)) else pair)
    return bare + mark + "&".join(pairs)


def _keys_in_query(path: str) -> Headers:
    """A key that a protocol lets its clients give in the query, as the header that would have carried it."""
    if "?" not in path:
        return {}
    query = dict(parse_qsl(path.partition("?")[2].replace("+", "%2B")))
    keys = {each.key_header: query.get(each.key_parameter) for each in PROTOCOLS.values() if each.key_parameter}
    return {header: key for header, key in keys.items() if key and key != REDACTED and fits_header(key)}


def claim(request: http.Request, context: Context, tunnelled: bool, stranger: bool, state: State) -> Claim | None:
    """Claim what is sent to the bridge itself, what may hold a prompt for an API host, and all that a stranger sends.

    `tunnelled` says that the connection has a destination of its own.
    """
    client, router = context.client, state.router
    if isinstance(client.proxy_mode, mode_specs.ReverseMode):
        if stranger or may_hold_prompt(request):
            return Claim(None, stranger, reverse_host=request.host_header or "")
        return None

    if tunnelled and context.server.address:
        scheme = "https" if client.tls else "http"
        destination, port = context.server.address[:2]
        host = _host_in_tunnel(request, client, destination, router)
    elif request.host:
        scheme, destination, port = request.scheme or "http", request.host, request.port
        host = host_name(destination)
    else:
        # It was sent straight to the port. mitmproxy would pass it on to its `Host`, which is the bridge once more.
        return Claim(None, stranger)

    if _is_own_address(destination, port, client, state.pool.settings.listeners):
        return Claim(None, stranger)
    if stranger or (host in router.hosts and may_hold_prompt(request)):
        return Claim((scheme, host, port), stranger)
    return None


def _is_own_address(host: str, port: int, client: Client, listeners: Listeners) -> bool:
    """Whether a request's destination is the bridge's own port, so that passing it on would go round in a circle."""
    if isinstance(client.proxy_mode, mode_specs.TransparentMode):
        # Here mitmproxy gives the original destination as the socket's own address.
        return is_listener(client.sockname[0], client.sockname[1], listeners)
    if isinstance(client.proxy_mode, mode_specs.RegularMode | mode_specs.UpstreamMode):
        return port == client.sockname[1] and is_this_machine(host)
    return False


def may_hold_prompt(request: http.Request) -> bool:
    """Whether the request's path is one that the bridge serves, or one where it refuses routed models."""
    if endpoint_at(request.path) is not None:
        return True
    return request.method == "POST" and unbridged_api_at(request.path) is not None


def _host_in_tunnel(request: http.Request, client: Client, destination: str, router: Router) -> str:
    """The host that a tunnelled request is for. It has up to three names, and an API host under any of them counts."""
    in_header, _ = url.parse_authority(request.host_header or "", check=False)
    names = [host_name(name) for name in (in_header, client.sni, destination) if name]
    for name in names:
        if name in router.hosts:
            return name
    return names[0]
