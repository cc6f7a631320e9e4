"""The sockets that systemd started us with, as in sd_listen_fds(3)."""

import os

_FIRST = 3


def take_inherited_sockets() -> list[int]:
    """Call it before Twisted's endpoints are imported, which clears these variables.

    Twisted's own reader of them finds nothing unless the sockets have names.
    """
    ours = os.environ.pop("LISTEN_PID", "") == str(os.getpid())
    count = os.environ.pop("LISTEN_FDS", "0")
    os.environ.pop("LISTEN_FDNAMES", None)
    return list(range(_FIRST, _FIRST + int(count))) if ours else []
