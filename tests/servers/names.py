"""A name server that knows no name, for servers that look up each client whatever their config."""

import os
import random
import socket
import threading
from contextlib import suppress

import pytest


class NoNames:
    def __init__(self, folder):
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        address = f"127.53.{os.getpid() % 256}.{random.SystemRandom().randrange(1, 255)}"
        try:
            self._socket.bind((address, 53))
        except PermissionError:
            self._socket.close()
            pytest.skip("a name server's port takes root")
        self._file = folder / "resolv.conf"
        self._file.write_text(f"nameserver {address}\n")
        threading.Thread(target=self._answer, daemon=True).start()

    def command(self, *words):
        """Run a program with this as its only name server, and as a user other than root."""
        script = 'mount --bind "$0" /etc/resolv.conf && exec unshare -U --map-user=1 "$@"'
        return ["unshare", "-rm", "sh", "-c", script, self._file, *words]

    def close(self):
        with suppress(OSError), self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)

    def _answer(self):
        with suppress(OSError):
            while (asked := self._socket.recvfrom(512))[0]:
                question, asker = asked
                self._socket.sendto(question[:2] + b"\x81\x83" + question[4:], asker)  # NXDOMAIN
