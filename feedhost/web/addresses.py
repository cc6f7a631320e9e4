"""The path that the site is served under, and the addresses of its peers."""

from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from feedhost.config import Config


def path_prefix(config: Config) -> str:
    return urlsplit(config.web.url or "").path.rstrip("/")


def plain_address(text: str) -> IPv4Address | IPv6Address:
    """A socket for both families gives an IPv4 address as ::ffff:192.0.2.1."""
    address = ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address
