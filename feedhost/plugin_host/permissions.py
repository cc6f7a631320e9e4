"""What a plugin may do beyond the SDK: `network`, `read:PATH`, `write:PATH` and `unconfined`."""

import os
import sys
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path

from feedhost.problems import FeedhostError, Problem

NETWORK, UNCONFINED = "network", "unconfined"
_FORMS = {NETWORK: NETWORK, "read": "read:PATH", "write": "write:PATH", UNCONFINED: UNCONFINED}


def check_declared(permissions: Iterable[str]) -> None:
    """Installing grants what plugin.toml declares, so that can only be the network."""
    for permission in permissions:
        if permission != NETWORK:
            is_known = permission.partition(":")[0] in _FORMS.keys() - {NETWORK}
            code = "permissions.not_declarable" if is_known else "permissions.unknown_declared"
            raise FeedhostError(code, permission=permission)


def parse(text: str) -> str:
    """What an operator typed, in the one spelling that is stored: a path is absolute and real."""
    word, colon, path = text.strip().partition(":")
    word = word.lower()
    if word in (NETWORK, UNCONFINED) and not colon:
        return word
    if word in ("read", "write") and path and path.isprintable():
        return f"{word}:{os.path.realpath(os.path.expanduser(path))}"  # noqa: PTH111
    if text.startswith(("/", "~", ".")):
        nearest = f"read:{text}"
    else:
        nearest = _FORMS[get_close_matches(word, _FORMS, n=1, cutoff=0)[0]]
    raise FeedhostError("permissions.unknown", permission=text, nearest=nearest)


def check_grantable(permission: str, home: Path) -> None:
    """Refuse a parsed permission that would have no effect."""
    word, _, path = permission.partition(":")
    if path and not os.path.exists(path):  # noqa: PTH110 (it never raises)
        raise FeedhostError("permissions.no_such_path", path=path)
    if word == "write" and home.resolve().is_relative_to(path):
        raise FeedhostError("permissions.holds_home", path=path, home=home)


def missing(granted: Collection[str], wanted: Iterable[str]) -> list[str]:
    """Those of the wanted permissions that the granted ones do not include."""
    return sorted({each for each in wanted if not any(_includes(g, each) for g in granted)})


def covers(granted: Collection[str], wanted: Iterable[str]) -> bool:
    return not missing(granted, wanted)


def _includes(granted: str, wanted: str) -> bool:
    if granted in (wanted, UNCONFINED):
        return True
    (has, folder), (needs, path) = granted.partition(":")[::2], wanted.partition(":")[::2]
    return bool(folder and path) and has in (needs, "write") and Path(path).is_relative_to(folder)


def describe(permission: str) -> str:
    """One line, to follow "It may"."""
    return meaning(permission).shown()


def meaning(permission: str) -> Problem:
    word, _, path = permission.partition(":")
    if word == NETWORK:
        return Problem("permissions.may_network")
    if word == UNCONFINED:
        return Problem("permissions.may_anything")
    code = "permissions.may_read" if word == "read" else "permissions.may_write"
    return Problem(code, {"path": path})


def why_not_confining() -> Problem | None:
    """None if plugins can be confined on this machine."""
    if sys.platform != "linux":
        return Problem("permissions.not_linux")
    return _trouble_with_seccomp() if landlock_abi() else Problem("permissions.no_landlock")


def landlock_abi() -> int:
    """0 if there is none. FEEDHOST_LANDLOCK_ABI lowers it, to try what an older kernel does."""
    from feedhost.sdk.landlock import kernel_abi

    try:
        abi = kernel_abi()
    except OSError:
        return 0
    limit = os.environ.get("FEEDHOST_LANDLOCK_ABI", "")
    return min(abi, int(limit)) if limit.isdecimal() else abi


def _trouble_with_seccomp() -> Problem | None:
    from feedhost.plugin_host.system_calls import is_processor_known

    try:
        return None if is_processor_known() else Problem("permissions.other_processor")
    except (ImportError, RuntimeError, OSError):
        return Problem("permissions.no_libseccomp")
