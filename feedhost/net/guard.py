"""Which addresses an untrusted URL may reach."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# Spelled out from IANA's special-purpose registries, since `is_global` differs between Python
# releases and passes multicast and addresses that wrap a private one.
_SPECIAL = [
    ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
        *("172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16"),
        *("198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"),
        "168.63.129.16/32",  # Azure's agent, at a public-looking address in every one of its VMs
        *("2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"),
    )
]
_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_LOCAL_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa")


class Guard:
    def __init__(self, allow_private: Iterable[str]) -> None:
        self._allowed = [ip_network(network, strict=False) for network in allow_private]

    def permits(self, text: str) -> bool:
        address = _unwrapped(ip_address(text))
        if any(address in network for network in self._allowed):
            return True
        if address.version == 6 and address not in _GLOBAL_IPV6:
            return False
        return not any(address in network for network in _SPECIAL)


def is_local_name(host: str) -> bool:
    """Whether a name can only mean something inside a private network."""
    name = host.removesuffix(".")
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address
