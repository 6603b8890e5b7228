"""Who may use the bridge. It spends the user's keys, so it asks who is calling.

With `client_key_env`, the answer is whoever has that key. Without it, the answer is any program on this machine except
a web page, which the user's browser would let call a local port.
"""

import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.exchange.commands import Incoming
from toolbridge.model.errors import Code, Failure

# Nobody can register a name under these, so none is a site's. Docker's name for this machine is under the last.
_PRIVATE_DOMAINS = (".localhost", ".localdomain", ".local", ".home.arpa", ".internal")
_SET_A_KEY = "Set client_key_env to allow those that have the key."


def admit(incoming: Incoming, is_for_endpoint: bool, router: Router, keyring: Keyring) -> None:
    """Raise unless the caller may use the bridge. `is_for_endpoint` says that the bridge serves the request's path."""
    if incoming.trusted:
        return
    if incoming.stranger and incoming.addressed and not is_for_endpoint:
        raise Failure(Code.forbidden, "other machines get nothing but bridged requests.")

    variable = router.settings.client_key_env
    if variable:
        if not keyring.admits(variable, incoming.credentials):
            raise Failure(Code.unauthorized, "this bridge needs its own key, as `x-api-key` or as a bearer token.")
    elif incoming.stranger:
        raise Failure(Code.forbidden, f"the request comes from another machine. {_SET_A_KEY}")
    elif "origin" in incoming.headers:
        problem = "a request with `Origin` comes from a web page, which may not spend your keys."
        raise Failure(Code.forbidden, f"{problem} {_SET_A_KEY}")
    elif is_for_endpoint and not incoming.addressed and _is_a_sites(incoming.headers.get("host", ""), router):
        problem = "the request's `Host` is another site's, so it may come from a web page."
        raise Failure(Code.forbidden, f"{problem} Use 127.0.0.1 in the base URL. Or: {_SET_A_KEY}")


def _is_a_sites(host_header: str, router: Router) -> bool:
    """Whether a `Host` holds a name that a web site could own.

    A site can point its own name at 127.0.0.1. Its pages can then read from the bridge, and a GET has no `Origin`.
    """
    try:
        name = (urlsplit(f"//{host_header}").hostname or "").rstrip(".")
    except ValueError:
        return True
    if "." not in name or name.endswith(_PRIVATE_DOMAINS) or name in router.hosts or _is_address(name):
        return False
    return name != socket.gethostname().lower()


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
