"""Where Ollama is, going by OLLAMA_HOST as its own client reads it."""

from ipaddress import ip_address

PORT = 11434
_PORTS_OF_SCHEMES = {"http": 80, "https": 443}


def base_url(setting: str) -> str:
    """Any part may be left out: `host`, `:8000`, `https://host/prefix` and `::1` are all addresses."""
    setting = setting.strip().strip("\"'").strip()
    if setting == "ollama.com":
        setting = "https://ollama.com"
    scheme, usual_port = "http", PORT
    if "://" in setting:
        scheme, _, setting = setting.partition("://")
        usual_port = _PORTS_OF_SCHEMES.get(scheme, PORT)
    authority, _, prefix = setting.partition("/")
    host, port = _split(authority)
    is_port = port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535
    path = f"/{prefix}".rstrip("/")
    return f"{scheme}://{_connectable(host)}:{port if is_port else usual_port}{path}/v1"


def _split(authority: str) -> tuple[str, str]:
    """A host and its port. An IPv6 address has a port only if it is in brackets."""
    if authority.count(":") == 1 or "]:" in authority:
        host, _, port = authority.rpartition(":")
        return host.strip("[]"), port
    return authority.strip("[]"), ""


def _connectable(host: str) -> str:
    """A host as a URL spells it, with loopback for the address that means every interface.

    The server reads the same variable, so it often holds that address.
    """
    try:
        address = ip_address(host or "127.0.0.1")
    except ValueError:
        return host
    if address.version == 4:
        return "127.0.0.1" if address.is_unspecified else str(address)
    return "[::1]" if address.is_unspecified else f"[{address}]"
