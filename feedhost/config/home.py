"""The folder that holds one feedhost's config, database and plugins."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from feedhost.problems import FeedhostError


class Home:
    def __init__(self, path: Path | None) -> None:
        if path is None:
            import platformdirs

            path = platformdirs.user_data_path("feedhost")
        self.path = path.expanduser().absolute()
        self.config = self.path / "feedhost.toml"
        self.database = self.path / "feedhost.db"
        self.plugins = self.path / "plugins"
        self.backups = self.path / "backups"
        self.known_hosts = self.path / "gemini-hosts"
        self.wakeup_fifo = self.path / "doorbell"  # a FIFO through which commands wake the daemon
        self._lock = self.path / "daemon.lock"

    def make(self) -> None:
        """Create it if need be. It holds passwords, so only its user may enter."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = self.path.stat()
            shared_by_design = status.st_mode & 0o1000  # sticky, as /tmp is
            if status.st_mode & 0o077 and status.st_uid == os.geteuid() and not shared_by_design:
                self.path.chmod(0o700)
        except OSError as error:
            raise FeedhostError(
                "config.unusable_home", path=self.path, reason=error.strerror
            ) from None

    def lock(self) -> None:
        """Claim the home until this process ends."""
        descriptor = os.open(self._lock, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            process = os.read(descriptor, 20).decode()
            os.close(descriptor)
            raise FeedhostError("config.already_running", path=self.path, process=process) from None
        with suppress(OSError):  # the number is only for that message, and the disk may be full
            os.ftruncate(descriptor, 0)
            os.write(descriptor, str(os.getpid()).encode())

    def wake_daemon(self, message: bytes = b"") -> bool:
        """Pass a message to this home's daemon, and say whether one is running."""
        try:
            descriptor = os.open(self.wakeup_fifo, os.O_WRONLY | os.O_NONBLOCK)
            with os.fdopen(descriptor, "wb", 0) as fifo:
                fifo.write(message)
        except OSError:
            return False
        return True
