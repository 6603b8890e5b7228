"""What a host's name says about where it is."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """Whether a name or an address always means this machine. Connecting to 0.0.0.0 reaches loopback too."""
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host.lower().rstrip('.')}".endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
