"""The rule on which addresses a page may come from.

A model chooses the URL, and any page that it has read may have told it which. So a page must never come from a place
that trusts the bridge for where it stands: this machine, its network, or a cloud's metadata service.
"""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

type Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")  # all of IPv6 that has been given out
_NAT64 = ip_network("64:ff9b::/96")  # how a network with only IPv6 reaches the IPv4 address in the last 32 bits
# Networks that `is_global` lets through, in some or all versions of Python.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # the host of every virtual machine in Azure
    ip_network("192.0.0.0/24"),  # protocols' own use
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("224.0.0.0/4"),  # multicast
    ip_network("2001::/23"),  # protocols' own use, such as Teredo's tunnels to IPv4
    ip_network("2002::/16"),  # 6to4's tunnels to IPv4
    ip_network("3fff::/20"),  # documentation
]


def is_public(address: Address, own: Collection[Address]) -> bool:
    """Whether an address is on the open internet, and is none of this machine's `own`."""
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]), own)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    if address in own or any(address in network for network in _NOT_PUBLIC):
        return False
    return address.is_global


def parse_address(text: str) -> Address:
    """An address as the system writes it, without the interface that may follow a `%`."""
    return ip_address(text.partition("%")[0])


def own_addresses() -> set[Address]:
    """The addresses of this machine's interfaces, as they are now."""
    import psutil  # slow to import, and seldom needed

    assigned = [each for interface in psutil.net_if_addrs().values() for each in interface]
    return {parse_address(each.address) for each in assigned if each.family.name in ("AF_INET", "AF_INET6")}
