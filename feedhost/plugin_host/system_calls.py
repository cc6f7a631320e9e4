"""The seccomp filter: the system calls that a confined plugin may make. Any other is refused.

The daemon compiles it once, since importing pyseccomp would cost each process 10 ms.
"""

import errno
import fcntl
import os
import socket
import termios
from collections.abc import Iterator
from functools import cache

from feedhost.sdk.confinement import OWN_PID
from feedhost.sdk.landlock import SCOPES_ABI, TRUNCATE_ABI

# Elsewhere sockets are made through `socketcall`, whose arguments a filter cannot see.
_PROCESSORS = ("X86_64", "AARCH64", "ARM", "RISCV64")

# These act on the process itself or on what it has open, or else Landlock judges them.
_ALLOWED = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek _llseek
    close close_range dup dup2 dup3 pipe pipe2 sendfile sendfile64 splice tee copy_file_range
    fsync fdatasync sync_file_range ftruncate ftruncate64 fallocate flock readahead
    fadvise64 fadvise64_64 arm_fadvise64_64 memfd_create
    stat stat64 lstat lstat64 fstat fstat64 fstatat64 newfstatat statx access faccessat faccessat2
    statfs statfs64 fstatfs fstatfs64 readlink readlinkat getdents getdents64 getcwd chdir fchdir
    creat mkdir mkdirat mknod mknodat rmdir unlink unlinkat rename renameat renameat2
    link linkat symlink symlinkat umask
    brk mmap mmap2 munmap mremap mprotect madvise mincore msync mlock mlock2 munlock membarrier
    mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect cacheflush
    riscv_flush_icache
    poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 eventfd eventfd2
    epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
    futex futex_time64 futex_waitv set_robust_list set_tid_address set_tls arch_prctl rseq
    fork vfork execve execveat exit exit_group wait4 waitid pidfd_open restart_syscall prctl
    seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait
    rt_sigtimedwait_time64 sigreturn sigaltstack signalfd signalfd4 pause alarm getitimer setitimer
    time times gettimeofday nanosleep clock_gettime clock_gettime64 clock_getres clock_getres_time64
    clock_nanosleep clock_nanosleep_time64 timer_create timer_delete timer_getoverrun
    timer_gettime timer_gettime64 timer_settime timer_settime64 timerfd_create
    timerfd_gettime timerfd_gettime64 timerfd_settime timerfd_settime64
    getpid getppid gettid getpgid getpgrp getsid capget getrandom getcpu getrusage uname sysinfo
    getuid getuid32 geteuid geteuid32 getresuid getresuid32 getgroups getgroups32
    getgid getgid32 getegid getegid32 getresgid getresgid32
    getrlimit ugetrlimit setrlimit getpriority nice sched_yield sched_getaffinity sched_getparam
    sched_getscheduler sched_get_priority_min sched_get_priority_max
    send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg recvmmsg_time64 shutdown
    getsockname getpeername getsockopt setsockopt
"""
_FOR_THE_NETWORK = "connect bind listen accept accept4"
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
_ANSWERS = {
    # Their arguments are out of a filter's sight. Told this, libraries use the older calls.
    "clone3 openat2": errno.ENOSYS,
    # Told this, programs that copy files carry on.
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr": errno.ENOTSUP,
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr": errno.ENOTSUP,
    # They seem to work, but nothing leaves the process group, so all ends with the plugin.
    "setsid setpgid": 0,
}
_NEWER_CALLS = range(451, 512)  # than this list; the numbers are the same on every processor

_INT = 0xFFFFFFFF
_SOCKET_TYPE = 0xF  # the rest are flags
_CLONE_ESCAPES = 0x7E028000  # CLONE_NEW* and CLONE_PARENT
_FCNTLS = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD),
    *(fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_GETOWN),
    *(5, 6, 7, 12, 13, 14, 36, 37, 38),  # locks: plain, 64-bit, and of an open file
    *(1031, 1032, 1033, 1034),  # a pipe's size, and seals
)
_IOCTLS = (
    *(termios.FIONBIO, termios.FIONREAD, termios.FIOCLEX, termios.FIONCLEX),
    *(termios.TCGETS, 0x802C542A, termios.TIOCGWINSZ),  # with TCGETS2: is it a terminal?
    *(0x8910, 0x8933),  # an interface's name and index, for IPv6 addresses with a scope
)

Condition = tuple[int, int, int]  # an argument's position, a mask, and the value under the mask


def is_processor_known() -> bool:
    """Raises `RuntimeError` or `OSError` if there is no libseccomp."""
    import pyseccomp

    return pyseccomp.system_arch() in [getattr(pyseccomp.Arch, name, None) for name in _PROCESSORS]


@cache
def compiled(abi: int, network: bool) -> bytes:
    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))

    def add(action: int, names: str, *conditions: Condition) -> None:
        tests = [pyseccomp.Arg(at, pyseccomp.MASKED_EQ, *rest) for at, *rest in conditions]
        for name in names.split():
            # A negative number is a call that this processor or this libseccomp does not have.
            if (number := pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name)) >= 0:
                rules.add_rule(action, number, *tests)

    for names, conditions in _allowed(abi, network):
        add(pyseccomp.ALLOW, names, *conditions)
    for names, answer in _ANSWERS.items():
        add(pyseccomp.ERRNO(answer), names)
    for number in _NEWER_CALLS:
        rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), number)
    with os.fdopen(os.memfd_create("filter"), "w+b", buffering=0) as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _allowed(abi: int, network: bool) -> Iterator[tuple[str, list[Condition]]]:
    yield _ALLOWED, []
    yield "clone", [(0, _CLONE_ESCAPES, 0)]
    yield "prlimit64 sched_setaffinity", [(0, _INT, 0)]  # 0 is the caller
    yield "setpriority", [(0, _INT, os.PRIO_PROCESS), (1, _INT, 0)]
    yield from (("fcntl fcntl64", [(1, _INT, command)]) for command in _FCNTLS)
    yield from (("ioctl", [(1, _INT, request)]) for request in _IOCTLS)

    # Landlock does not judge access mode 3, nor before ABI 3 a truncation.
    reading = os.O_ACCMODE if abi >= TRUNCATE_ABI else os.O_ACCMODE | os.O_TRUNC
    for name, at in (("open", 1), ("openat", 2)):
        yield name, [(at, reading, os.O_RDONLY)]
        yield from ((name, [(at, os.O_ACCMODE, mode)]) for mode in (os.O_WRONLY, os.O_RDWR))
    if abi >= TRUNCATE_ABI:
        yield "truncate truncate64", []

    if abi >= SCOPES_ABI:
        yield _SIGNALS, []
    else:
        yield "kill tgkill", [(0, _INT, OWN_PID)]

    # A pair of datagram sockets could send to any address.
    yield "socketpair", [(0, _INT, socket.AF_UNIX), (1, _SOCKET_TYPE, socket.SOCK_STREAM)]
    if network:
        yield _FOR_THE_NETWORK, []
        kinds = {socket.SOCK_STREAM: socket.IPPROTO_TCP, socket.SOCK_DGRAM: socket.IPPROTO_UDP}
        for family in (socket.AF_INET, socket.AF_INET6):
            for kind, protocol in kinds.items():
                for given in (0, protocol):
                    yield "socket", [(0, _INT, family), (1, _SOCKET_TYPE, kind), (2, _INT, given)]
