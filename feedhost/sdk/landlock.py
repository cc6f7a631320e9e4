"""The system calls by which a process gives up its powers, for good and for all that it starts.

Each binds only the calling thread, so they are made before there is another.
"""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable

# Rights to files, as in <linux/landlock.h>.
_EXECUTE, _WRITE_FILE, _READ_FILE, LIST = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICE_OR_SOCKET = 1 << 6 | 1 << 9 | 1 << 11
_TRUNCATE = 1 << 14
_RIGHTS_IN_ABI = {1: 13, 2: 14, 3: 15}  # later ones are for what the seccomp filter refuses
_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
READ = _EXECUTE | _READ_FILE | LIST
WRITE = (1 << 15) - 1 & ~_MAKE_DEVICE_OR_SOCKET

TRUNCATE_ABI, SCOPES_ABI = 3, 6
_SCOPES = 0b11  # abstract Unix sockets, and signals
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_SECCOMP, _SET_SECCOMP, _SET_NO_NEW_PRIVS = 21, 22, 38
_KEPT_CAPABILITIES = 1 << 1 | 1 << 10  # CAP_DAC_OVERRIDE, which Landlock bounds; low ports

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> int:
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc, function)(*wide)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def kernel_abi() -> int:
    """Raises `OSError` if Landlock or seccomp is missing, turned off or filtered out."""
    _call("prctl", _GET_SECCOMP, 0, 0, 0, 0)
    return _call("syscall", _CREATE_RULESET, None, 0, 1)


def restrict_files(rules: Iterable[tuple[str, int]], abi: int) -> None:
    """Leave only these rights beneath these real paths, and from ABI 6 no signal to outsiders."""
    handled = (1 << _RIGHTS_IN_ABI[min(abi, TRUNCATE_ABI)]) - 1
    attributes = struct.pack("=QQQ", handled, 0, _SCOPES if abi >= SCOPES_ABI else 0)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules:
        try:
            descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _OF_A_FILE
        if rights := rights & handled:
            _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def drop_capabilities() -> None:
    """For a daemon that runs as root. After `restrict_files`, no program can win them back."""
    header = (ctypes.c_uint32 * 2)(0x20080522, 0)  # version 3, this thread
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted, inheritable: low words, then high
    _call("capget", header, sets)
    kept = [word & _KEPT_CAPABILITIES for word in sets[:3]] + [0, 0, 0]
    if kept != sets[:]:
        _call("capset", header, struct.pack("6I", *kept))


def filter_system_calls(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    _call("prctl", _SET_SECCOMP, 2, header, 0, 0)
