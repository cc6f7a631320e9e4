"""The benchmark runs with only loopback, since Miniflux looks for icons wherever a feed points."""

import os
import socket
import sys


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def enter():
    """Start this program again in a network namespace of its own, unless it is in one."""
    if not is_isolated():
        user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        script = 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"'
        command = ["unshare", "--net", *user, "sh", "-c", script, "sh", sys.executable]
        os.execvp("unshare", [*command, *sys.orig_argv[1:]])
