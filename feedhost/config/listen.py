"""The forms of `web.listen`."""

from pathlib import Path

from msgspec import Struct

from feedhost.problems import FeedhostError


class TcpAddress(Struct, frozen=True):
    host: str
    port: int


class UnixSocket(Struct, frozen=True):
    path: Path  # relative to the home


class SystemdSockets(Struct, frozen=True):
    """Those that the daemon was started with."""


def split_address(text: str) -> tuple[str, int]:
    """HOST:PORT, or [IPv6]:PORT."""
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise FeedhostError("config.not_host_and_port", text=text)
    return host.strip("[]"), int(port)


def parse_listen(text: str) -> TcpAddress | UnixSocket | SystemdSockets | None:
    if not text:
        return None
    kind, _, rest = text.partition(":")
    if kind == "systemd" and not rest.isdecimal():
        if rest:
            raise FeedhostError("config.systemd_alone")
        return SystemdSockets()
    if kind == "unix" and not rest.isdecimal():
        if not (rest and rest.isprintable()):
            raise FeedhostError("config.no_socket_path")
        return UnixSocket(Path(rest))
    try:
        return TcpAddress(*split_address(text))
    except FeedhostError as error:
        raise FeedhostError("config.not_a_listen_address", cause=error) from None
