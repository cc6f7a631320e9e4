"""The path that the site is served under, and the addresses of its peers."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from feedhost.config import Config


def path_prefix(config: Config) -> str:
    return urlsplit(config.web.url or "").path.rstrip("/")


def plain_address(text: str) -> IPv4Address | IPv6Address:
    """A socket for both families gives an IPv4 address as ::ffff:192.0.2.1."""
    address = ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def client_of(request: Any, config: Config) -> str:
    """Who is asking, for a throttle. Only a nearby proxy is believed, about its own peer."""
    # Whoever comes through a Unix socket is on this machine.
    peer = plain_address(getattr(request.getClientAddress(), "host", "127.0.0.1"))
    if config.web.url and peer.is_private:
        forwarded = (request.getHeader(b"x-forwarded-for") or b"").rpartition(b",")[2]
        with suppress(ValueError):
            peer = plain_address(forwarded.strip().decode())
    return str(ip_network((int(peer), 64), strict=False) if int(peer) >> 32 else peer)


def session_cookie(request: Any, config: Config) -> str:
    """Its name. Browsers share cookies among a host's ports, where other feedhosts may be."""
    return f"feedhost{'' if config.web.url else getattr(request.getHost(), 'port', '')}"
