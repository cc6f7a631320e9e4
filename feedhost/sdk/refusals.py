"""Words what confinement refuses, with the command that allows it. Nothing here enforces.

The kernel says only "Permission denied", and libraries wrap or log even that. So an audit hook
foresees the common refusals, and raises an error that has the command in its own text.
"""

import errno
import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from feedhost.sdk.confinement import RESOLVER, Policy, is_within
from feedhost.sdk.landlock import READ, WRITE

_COMMAND = "feedhost plugin allow"
_UNIX, _INTERNET = 1, (2, 10)  # socket families


class Refusals:
    def __init__(self, policy: Policy, rules: dict[str, int]) -> None:
        self._policy = policy
        self._granted = {
            "read": tuple(f"{path.rstrip('/')}/" for path in rules if rules[path] & READ == READ),
            "write": tuple(f"{path.rstrip('/')}/" for path in rules if rules[path] == WRITE),
        }
        self._latest = threading.local()
        self.has_advised = False

    def watch(self) -> None:
        handlers: dict[str, Callable[..., None]] = {
            "open": self._opening,
            "os.mkdir": self._making,
            "os.remove": self._removing,
            "os.rmdir": self._removing,
            "os.rename": self._renaming,
            "sqlite3.connect": self._opening_database,
            "socket.__new__": self._opening_socket,
        }
        if not self._policy.network:
            handlers["socket.getaddrinfo"] = handlers["socket.gethostbyname"] = self._looking_up

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*arguments)

        sys.addaudithook(audit)

    def forget(self) -> None:
        """This thread begins another call."""
        self._latest.advice = None

    def advice(self, error: BaseException) -> str | None:
        """The refusal behind a failure, or else the last one that this call met."""
        for cause in _causes(error):
            if isinstance(cause, PermissionError):
                if _COMMAND in str(cause.strerror):
                    return cause.strerror
                if cause.errno == errno.EPERM:
                    return self._worded("do that", "unconfined")
                if cause.errno == errno.EACCES and isinstance(cause.filename, str | bytes):
                    path = os.path.realpath(os.fsdecode(cause.filename))
                    return self._about_file("read", path) or self._about_file("write", path)
        return getattr(self._latest, "advice", None)

    def has_lost_resolver(self) -> bool:
        """Rights belong to a file, not to its name, and a DHCP client may put a new one there."""
        if self._policy.network and os.access(RESOLVER, os.R_OK):
            try:
                os.close(os.open(RESOLVER, os.O_RDONLY))
            except PermissionError:
                return True
        return False

    def _opening(self, path: object, mode: object, flags: int) -> None:
        if flags & os.O_PATH or flags & os.O_DIRECTORY:
            return
        is_writing = flags & (os.O_WRONLY | os.O_RDWR)
        self._check("write" if is_writing else "read", path, is_new=bool(flags & os.O_CREAT))

    def _making(self, path: object, *_: object) -> None:
        self._check("write", path, is_new=True, existing=False)

    def _removing(self, path: Any, *_: object) -> None:
        if not isinstance(path, int) and os.path.lexists(path):
            self._check("write", os.path.dirname(path))

    def _renaming(self, source: Any, target: Any, *_: object) -> None:
        self._removing(source)
        self._check("write", os.path.dirname(target))

    def _opening_database(self, path: Any) -> None:
        self._check("read", path)
        self._making(path)

    def _check(self, verb: str, given: object, is_new: bool = False, existing: bool = True) -> None:
        """Whatever is in doubt is left to the kernel, such as a path below an open folder."""
        if not isinstance(given, str | bytes | os.PathLike):
            return
        path = os.fsdecode(given)
        if not path.startswith("/") or f"{path}/".startswith(self._granted[verb]):
            return
        if "/__pycache__" in path:  # Python tries to cache bytecode, and does without.
            return
        real = os.path.realpath(path)
        if real.startswith("/proc/"):  # where /dev/stderr leads, to a pipe that has no path
            return
        if existing and os.path.exists(real):
            needed = real
        elif is_new and not os.path.lexists(real) and os.path.isdir(os.path.dirname(real)):
            needed = self._place_of(real)
        else:
            return
        if advice := self._about_file(verb, needed):
            self._latest.advice = advice
            raise PermissionError(errno.EACCES, advice, path)

    def _place_of(self, new: str) -> str:
        """Nothing can be made in a folder that holds a secret, so there the file is named."""
        folder = os.path.dirname(new)
        return new if any(is_within(each, [folder]) for each in self._policy.secret) else folder

    def _opening_socket(self, socket: object, family: int, *_: object) -> None:
        # The event does not tell a new socket from the wrapping of one end of a pair.
        frame = inspect.currentframe()
        while frame and frame.f_globals is globals():
            frame = frame.f_back
        if not frame or frame.f_locals.get("fileno", -1) is not None:
            return
        if family == _UNIX:
            raise PermissionError(errno.EPERM, self._worded("open a Unix socket", "unconfined"))
        if family in _INTERNET and not self._policy.network:
            # Not kept as the latest: libraries try this on import, to see if there is IPv6.
            raise PermissionError(errno.EPERM, self._worded("use the network", "network"))

    def _looking_up(self, *_: object) -> None:
        self._latest.advice = self._worded("use the network", "network")
        raise PermissionError(errno.EPERM, self._latest.advice)

    def _about_file(self, verb: str, path: str) -> str | None:
        if f"{path}/".startswith(self._granted[verb]):
            return None
        warning = ", which is feedhost's own" if is_within(path, self._policy.secret) else ""
        return self._worded(f"{verb} {path}{warning}", f"{verb}:{path}")

    def _worded(self, deed: str, permission: str) -> str:
        import shlex

        name, self.has_advised = self._policy.name, True
        command = f"{_COMMAND} {name} {shlex.quote(permission)}"
        return f"{name} may not {deed}. To allow it, run `{command}`"


def _causes(error: BaseException) -> Iterator[BaseException]:
    found = [error]
    for each in found:
        yield each
        grouped = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        for cause in (each.__cause__, each.__context__, *each.args, *grouped):
            if isinstance(cause, BaseException) and not any(cause is seen for seen in found):
                found.append(cause)
