"""Which files a plugin may use, and the step that confines its process. Linux only.

docs/plugin-security.md says what that protects. Paths are text here, since importing pathlib would
cost more than all the rest.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from feedhost.sdk import landlock
from feedhost.sdk.landlock import LIST, READ, WRITE

OWN_PID = 0x7FFFFEED  # stands for the process's id in the seccomp filter
RESOLVER = "/etc/resolv.conf"
_FEEDHOST = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

# Never all of /etc, /usr/local or a prefix: root could read the keys that are kept there.
_IN_A_PREFIX = "bin sbin lib lib32 lib64 libexec share pyvenv.cfg ssl/cacert.pem ssl/certs"
_SYSTEM = """
    /bin /sbin /lib /lib32 /lib64 /usr/games /nix/store /gnu/store
    /etc/ld.so.cache /etc/localtime /etc/timezone /etc/zoneinfo /etc/os-release /etc/fonts
    /etc/nsswitch.conf /etc/locale.alias /etc/magic
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
    /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/pki/ca-trust /var/lib/ca-certificates
    /etc/mime.types /etc/httpd/mime.types /etc/httpd/conf/mime.types /etc/apache/mime.types
    /etc/apache2/mime.types /usr/local/etc/mime.types
    /dev/zero /dev/random /dev/urandom /sys/devices/system/cpu
    /proc/self /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/sys/crypto
"""
# The folders are those where the resolver's file is replaced as the network changes.
_NAME_LOOKUPS = f"""
    {RESOLVER} /etc/hosts /etc/host.conf /etc/gai.conf /etc/services /etc/protocols
    /run/systemd/resolve /run/resolvconf
"""
_PATH_VARIABLES = ("LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")


class Policy(NamedTuple):
    """What the host decided, as it sends it."""

    name: str
    abi: int  # of Landlock
    seccomp: str  # the filter's program, in hexadecimal
    network: bool
    code: list[str]  # its own folder and its libraries
    ca_file: str | None
    own: list[str]  # its scratch and data folders
    read: list[str]  # granted by the operator, as real paths
    write: list[str]
    secret: list[str]  # real paths, which no grant of a folder above them includes


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


def confine(policy: Policy) -> dict[str, int]:
    """Confine this process, which must have one thread. Returns the rights left, by real path."""
    rules: dict[str, int] = {}
    for path, rights in _rules(policy):
        rules[path] = rules.get(path, 0) | rights
    landlock.restrict_files(rules.items(), policy.abi)
    landlock.drop_capabilities()
    marker, pid = (number.to_bytes(4, sys.byteorder) for number in (OWN_PID, os.getpid()))
    landlock.filter_system_calls(bytes.fromhex(policy.seccomp).replace(marker, pid))
    writable = [path for path, rights in rules.items() if rights == WRITE]
    for name in ("chmod", "fchmod", "utime"):
        setattr(os, name, _skipped_within(writable, getattr(os, name)))
    return rules


def _rules(policy: Policy) -> Iterator[tuple[str, int]]:
    secret = policy.secret
    for path in _real([*_system_paths(policy.network), policy.ca_file or ""]):
        if path not in secret:
            yield from _around(secret, path, READ)
    for folder in _real([*sys.path, *policy.code]):
        if folder not in secret:
            yield from _importable(folder, folder in policy.code, secret)
    for path in _real([os.devnull, *policy.own]):
        yield path, WRITE
    for paths, rights in ((policy.read, READ), (policy.write, WRITE)):
        for path in paths:
            if os.path.realpath(path) == path:  # The plugin may have put a link in its place.
                yield from _around(secret, path, rights)


def _real(paths: Iterable[str]) -> set[str]:
    return {os.path.realpath(p) for p in set(paths) if os.path.isabs(p) and os.path.exists(p)}


def _system_paths(network: bool) -> Iterator[str]:
    yield from (_FEEDHOST, sys.executable, "/etc/python{}.{}".format(*sys.version_info))
    yield from _SYSTEM.split()
    if network:
        yield from _NAME_LOOKUPS.split()
    for prefix in {"/usr", "/usr/local", sys.prefix, sys.base_prefix, sys.base_exec_prefix}:
        yield from (f"{prefix}/{name}" for name in _IN_A_PREFIX.split())
    for name in _PATH_VARIABLES:
        yield from os.environ.get(name, "").split(":")
    yield os.environ.get("TZ", "").removeprefix(":")


def _importable(folder: str, is_plugin: bool, secret: list[str]) -> Iterator[tuple[str, int]]:
    """An editable install puts a whole checkout on the path. Of that, only the code is read."""
    is_checkout = not (is_plugin or folder.endswith("-packages")) and any(
        os.path.exists(f"{folder}/{name}") for name in ("pyproject.toml", ".git")
    )
    # Importing needs a listing, which takes in all beneath. feedhost itself is imported already.
    is_ours = is_checkout and folder == os.path.dirname(_FEEDHOST)
    if not (is_ours and any(is_within(each, [folder]) for each in secret)):
        yield folder, LIST
    for path in _entries(folder, secret) if is_checkout else [folder]:
        is_code = path.endswith((".py", "-info")) or os.path.exists(f"{path}/__init__.py")
        if is_code or not is_checkout:
            yield from _around(secret, path, READ)


def _around(secret: list[str], path: str, rights: int) -> Iterator[tuple[str, int]]:
    """Landlock has no exceptions, so a folder that holds a secret is granted entry by entry."""
    if any(each != path and each.startswith(f"{path.rstrip('/')}/") for each in secret):
        for entry in _entries(path, secret):
            yield from _around(secret, entry, rights)
    else:
        yield path, rights


def _entries(folder: str, secret: list[str]) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [each.path for each in entries if not (each.is_symlink() or each.path in secret)]
    except OSError:
        return []


def _skipped_within(folders: list[str], change: Callable[..., None]) -> Callable[..., None]:
    """seccomp cannot see paths, so it refuses every change of a mode or a time.

    That would fail `shutil.copy` and `tarfile` in the plugin's own folders, where neither matters.
    """

    def skip(path: Any, *arguments: Any, **options: Any) -> None:
        name = f"/proc/self/fd/{path}" if isinstance(path, int) else os.fsdecode(path)
        if not (os.path.lexists(name) and is_within(os.path.realpath(name), folders)):
            os.stat(path, dir_fd=options.get("dir_fd"))
            change(path, *arguments, **options)

    return skip
