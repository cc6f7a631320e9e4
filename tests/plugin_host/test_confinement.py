"""What a plugin's process can and cannot do. Every target is a file, process or socket of ours."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import trustme
from msgspec.structs import replace
from pytest_twisted import ensureDeferred

from feedhost.plugin_host import permissions
from feedhost.plugin_host.launch import Launch, data_folder
from feedhost.plugin_host.setup import Setup
from feedhost.problems import FeedhostError
from tests.servers.process import wait_for

pytestmark = pytest.mark.skipif(permissions.why_not_confining(), reason="it cannot confine here")

# `c` calls the C library, so that what answers is the kernel and not the SDK's audit hook.
PROBE = """
    import asyncio, ctypes, fcntl, resource, shutil, socket, sqlite3, ssl, subprocess, tempfile
    import urllib.request
    from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SOCK_DGRAM, SOCK_RAW, SOCK_STREAM
    libc = ctypes.CDLL(None, use_errno=True)
    data = plugin.data_folder

    def c(name, *arguments):
        given = (os.fsencode(a) if isinstance(a, str | os.PathLike) else a for a in arguments)
        if (result := getattr(libc, name)(*given)) < 0:
            raise OSError(ctypes.get_errno(), name)
        return result

    def sh(line):
        done = subprocess.run(line, shell=True, capture_output=True, text=True)
        if done.returncode:
            raise OSError(done.stderr)
        return done.stdout.strip()

    @plugin.command("try")
    def attempt(call):
        try:
            exec(call.text, {**globals(), **plugin.settings})
        except OSError as error:
            return f"refused: {error}"[:200].replace("\\n", " ")
        return "done"

    @plugin.command("do")
    def do(call):
        exec(call.text, {**globals(), **plugin.settings})

    @plugin.command("show")
    def show(call):
        return str(eval(call.text))
"""
FORBIDDEN = [
    "c('open', config, os.O_RDONLY)",
    "c('open', home, os.O_RDONLY)",
    "c('open', other_data, os.O_RDONLY)",
    "c('open', outside, os.O_RDONLY)",
    "c('open', outside, os.O_WRONLY)",
    "c('open', outside, os.O_ACCMODE)",
    "c('open', home + '/new', os.O_WRONLY | os.O_CREAT, 0o600)",
    "c('open', __file__, os.O_WRONLY)",
    "c('open', own_file, os.O_RDONLY | os.O_TRUNC)",
    "c('truncate', outside, 0)",
    "c('link', outside, data / 'hard')",
    "os.symlink(outside, data / 'soft'); c('open', data / 'soft', os.O_RDONLY)",
    "sh(f'cat {config}')",
    "os.chmod(outside, 0o600)",
    "os.fchmod(os.open(own_file, os.O_RDONLY), 0o600)",
    "os.chown(outside, os.getuid(), -1)",
    "os.utime(outside)",
    "c('inotify_add_watch', c('inotify_init1', 0), home, 0xFFF)",
    "c('open', f'/proc/{pid}/environ', os.O_RDONLY)",
    "c('open', f'/proc/{pid}/cmdline', os.O_RDONLY)",
    "c('open', f'/proc/self/root{config}', os.O_RDONLY)",
    "os.kill(pid, 0)",
    "sh(f'kill -0 {pid}')",
    "import signal; signal.pidfd_send_signal(os.pidfd_open(pid), 0)",
    "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
    "fcntl.ioctl(socket.socketpair()[0], 0x8901, ctypes.c_int(pid))",
    "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
    "c('socket', AF_UNIX, SOCK_STREAM, 0)",
    "c('socket', AF_UNIX, SOCK_DGRAM, 0)",
    "socket.socketpair(type=SOCK_DGRAM)",
    "c('socket', AF_NETLINK, SOCK_RAW, 0)",
    "c('shmctl', c('shmget', 0, 4096, 0o600), 0, None)",
]
# A machine may have turned these off for everyone, so they are not tried unconfined.
OFTEN_OFF = [
    "os.setxattr(outside, 'user.x', b'')",
    "c('syscall', 425, 1, ctypes.create_string_buffer(120))",  # io_uring_setup
    "c('syscall', keyctl, 0, -1, 1)",  # this thread's keyring
    "c('ptrace', 0x4206, pid, None, None)",
    "c('unshare', 0x20000)",
    "c('socket', AF_INET, SOCK_RAW, 1)",
    "c('mknod', data / 'null', 0o20600, os.makedev(1, 3))",
]
NETWORK = [
    "c('socket', AF_INET, SOCK_STREAM, 0)",
    "c('socket', AF_INET, SOCK_DGRAM, 0)",
    "socket.create_connection(('localhost', port)).close()",
    "socket.socket(type=SOCK_DGRAM).sendto(b'', ('127.0.0.1', port))",
    "socket.create_server(('127.0.0.1', 0))",
]
ORDINARY = [
    "(data / 'a').write_text('a'); (data / 'a').write_text('b'); (data / 'a').rename(data / 'b')",
    "shutil.copytree(plugin.files, tempfile.mkdtemp(), dirs_exist_ok=True); (data / 'b').touch()",
    "(data / 'c').touch(); assert (data / 'c').exists()",
    "sqlite3.connect(data / 'db').executescript('pragma journal_mode=wal; create table t(a)')",
    "assert os.path.expanduser('~') == tempfile.gettempdir() == os.getcwd()",
    "open('/dev/stderr', 'w').close(); open(os.devnull, 'w').close()",
    "asyncio.run(asyncio.to_thread(time.sleep, 0))",
    "import zoneinfo; zoneinfo.ZoneInfo('Europe/Paris')",
    "assert ssl.create_default_context(cafile=ca_file).get_ca_certs()",
    "import mimetypes, getpass, platform, uuid; mimetypes.init(); getpass.getuser(); uuid.uuid4()",
    "import lxml.etree, cryptography.x509",
    "assert sh('echo b a | tr \" \" \"\\\\n\" | sort 2>/dev/null | head -1') == 'a'",
    "sh(f'{sys.executable} -c \"import feedhost, lxml\"')",
    "os.kill(os.getpid(), 0); os.nice(1); resource.getrlimit(resource.RLIMIT_NOFILE)",
    "assert f'CapEff:\\t{0 if os.getuid() else 0x402:016x}' in open('/proc/self/status').read()",
]


@pytest.fixture
def world(tmp_path):
    import pyseccomp

    home = tmp_path / "home"
    (other := data_folder(home, "other")).mkdir(parents=True)
    files = {
        "config": home / "feedhost.toml",
        "outside": tmp_path / "outside.txt",
        "other_data": other / "keys",
        "ca_file": home / "ca.pem",
    }
    for path in files.values():
        path.write_bytes(trustme.CA().cert_pem.bytes())
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        yield {name: str(path) for name, path in files.items()} | {
            "home": str(home),
            "port": server.getsockname()[1],
            "pid": bystander.pid,
            "keyctl": pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "keyctl"),
        }


async def start(rig, world, *allowed, code=PROBE, **details):
    package = rig.package(code)
    (own_file := package.folder / "words.txt").write_text("words")
    details = {"home": Path(world["home"]), "ca_file": world["ca_file"], **details}
    settings = {**world, "own_file": str(own_file)}
    await rig.registry.swap(package, Setup(settings, frozenset(allowed), **details))


async def answer(rig, line):
    [text] = await rig.ask(line)
    return text


async def done(rig, snippets):
    return [each for each in snippets if await answer(rig, f"try {each}") == "done"]


async def failure(rig, snippet):
    """What the owners, or else whoever asked, are told."""
    told = len(rig.services.told)
    with pytest.raises(FeedhostError) as raised:
        await rig.ask(f"do {snippet}")
    return " ".join(rig.services.told[told:]) or str(raised.value)


@pytest.mark.parametrize(("abi", "allowed"), [(1, ""), (2, ""), (2, "network"), (3, ""), (99, "")])
@ensureDeferred
async def test_what_is_refused_and_what_works_on_each_kernel(rig, world, monkeypatch, abi, allowed):
    monkeypatch.setenv("FEEDHOST_LANDLOCK_ABI", str(abi))
    await start(rig, world, *allowed.split())
    assert await done(rig, FORBIDDEN + OFTEN_OFF) == []
    assert await done(rig, NETWORK) == (NETWORK if allowed else [])
    assert {each: await answer(rig, f"try {each}") for each in ORDINARY} == dict.fromkeys(
        ORDINARY, "done"
    )
    ending = ["p = subprocess.Popen(['sleep', '60']); p.kill(); p.wait()"]
    assert await done(rig, ending) == ending * (permissions.landlock_abi() >= 6)


@ensureDeferred
async def test_all_that_is_refused_works_unconfined(rig, world):
    await start(rig, world, "unconfined")
    assert await done(rig, FORBIDDEN + NETWORK) == FORBIDDEN + NETWORK


@ensureDeferred
async def test_a_grant_covers_its_path_but_no_secret_beneath(rig, world, tmp_path):
    (out := tmp_path / "out").mkdir()
    (password := tmp_path / "irc.secret").write_text("x")
    (database := tmp_path / "moved.db").write_text("x")
    (tmp_path / "moved.db-wal").write_text("x")
    Path(world["home"], "feedhost.db").symlink_to(database)
    await start(rig, world, f"read:{tmp_path}", f"write:{out}", secrets=frozenset([str(password)]))
    granted = ["open(outside).read()", f"open('{out}/new', 'w'); os.remove('{out}/new')"]
    secrets = (password, database, f"{database}-wal", world["config"], world["other_data"])
    refused = [*FORBIDDEN[4:7], *(f"c('open', '{path}', 0)" for path in (*secrets, world["home"]))]
    assert await done(rig, granted + refused) == granted


@ensureDeferred
async def test_multiprocessing_needs_shared_memory(rig, world):
    locking = ["import multiprocessing; multiprocessing.get_context('fork').Lock()"]
    await start(rig, world)
    assert await done(rig, locking) == []
    await start(rig, world, f"write:{os.path.realpath('/dev/shm')}")
    assert await done(rig, locking) == locking


@ensureDeferred
async def test_a_link_put_in_place_of_a_granted_path_grants_nothing(rig, world, tmp_path):
    (link := tmp_path / "granted").symlink_to(world["outside"])
    await start(rig, world, f"read:{link}")
    assert await done(rig, ["c('open', outside, 0)"]) == []


@pytest.mark.parametrize("is_checkout", [False, True])
@ensureDeferred
async def test_a_home_on_the_import_path_stays_unreadable(
    rig, world, tmp_path, monkeypatch, is_checkout
):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    (tmp_path / "helper.py").write_text("")
    if is_checkout:
        (tmp_path / "pyproject.toml").write_text("")
    await start(rig, world)
    tried = ["import helper", "c('open', outside, 0)", "c('open', config, 0)", FORBIDDEN[2]]
    assert await done(rig, tried) == tried[: 1 if is_checkout else 2]


@ensureDeferred
async def test_a_refusal_names_the_command_that_allows_it(rig, world, tmp_path):
    (folder := tmp_path / "my files").mkdir()
    await start(rig, world)
    url = f"http://localhost:{world['port']}/"
    lost = "try: open(outside)\nexcept OSError: pass\nraise PluginError('no luck')"
    for snippet, permission in {
        "open(outside)": f"read:{world['outside']}",
        "os.truncate(outside, 0)": f"read:{world['outside']}",
        "open(os.path.relpath(outside))": f"read:{world['outside']}",
        "open(outside, 'a')": f"write:{world['outside']}",
        lost: f"read:{world['outside']}",
        f"os.listdir('{folder}')": f"'read:{folder}'",
        f"open('{folder}/new', 'w')": f"'write:{folder}'",
        f"os.makedirs('{folder}/a/b')": f"'write:{folder}'",
        f"sqlite3.connect('{folder}/db')": f"'write:{folder}'",
        "open(home + '/new', 'w')": f"write:{world['home']}/new",
        "socket.socket()": "network",
        "socket.gethostbyname('localhost')": "network",
        f"urllib.request.urlopen('{url}')": "network",
        f"import requests; requests.get('{url}')": "network",
        "asyncio.run(asyncio.open_connection('localhost', port))": "network",
        "socket.socket(AF_UNIX)": "unconfined",
        "os.kill(pid, 0)": "unconfined",
    }.items():
        await start(rig, world)  # Owners are told of one version's failure only once.
        message = await failure(rig, snippet)
        assert message.count(f"`feedhost plugin allow demo {permission}`") == 1, (snippet, message)
    assert "allow" not in await failure(rig, f"raise PluginError(open('{folder}/absent'))")


@pytest.mark.parametrize("code", ["{}", "plugin.self_check(lambda: {})"])
@ensureDeferred
async def test_it_is_confined_at_import_and_in_its_self_check(rig, world, code):
    with pytest.raises(FeedhostError, match=f"feedhost's own.* demo read:{world['config']}`"):
        await start(rig, world, code=code.format("open(plugin.settings['config'])"))


@ensureDeferred
async def test_only_trusted_plugins_run_where_none_can_be_confined(rig, world, monkeypatch):
    monkeypatch.setenv("FEEDHOST_LANDLOCK_ABI", "0")
    assert "Linux 5.13" in str(permissions.why_not_confining())
    with pytest.raises(FeedhostError, match="`feedhost plugin allow demo unconfined`"):
        await start(rig, world)
    await start(rig, world, "unconfined")
    assert await answer(rig, "show 1") == "1"
    await rig.registry.swap(replace(rig.package(PROBE), is_bundled=True), Setup())
    assert await answer(rig, "show 2") == "2"


@ensureDeferred
async def test_a_swap_ends_scratch_and_programs_but_keeps_the_data(rig, world):
    await start(rig, world)
    await rig.ask("do (data / 'kept').write_text('x'); os.makedirs('a/b'); os.mkdir('a/c', 0)")
    scratch = Path(await answer(rig, "show os.getcwd()"))
    pid = await answer(rig, "show subprocess.Popen(['sleep', '60'], start_new_session=True).pid")
    assert os.getpgid(int(pid)) != int(pid)
    await start(rig, world)
    await rig.until(lambda: not scratch.exists())
    assert await answer(rig, "show (data / 'kept').read_text()") == "x"


def test_scratch_that_a_killed_daemon_left_goes_with_the_next_start(rig, tmp_path):
    package, setup = rig.package(""), Setup(home=tmp_path / "home")
    code = (
        "import os, pathlib, sys; from feedhost.plugin_host.scratch import Scratch;"
        "(Scratch(pathlib.Path(sys.argv[1]), 'old').path / 'file').touch(); os._exit(0)"
    )
    running = Launch(package, setup)
    parent = Path(running.environment["TMPDIR"]).parent
    subprocess.run([sys.executable, "-c", code, parent], check=True)
    assert len(list(parent.iterdir())) == 2
    Launch(package, setup).close()
    wait_for(lambda: list(map(str, parent.iterdir())) == [running.environment["TMPDIR"]], "that")
    running.close()


@ensureDeferred
async def test_a_process_that_can_no_longer_read_the_name_servers_is_replaced(rig, world):
    await start(rig, world, "network")
    first = await answer(rig, "show os.getpid()")
    await failure(rig, "raise PluginError('no such host')")
    assert await answer(rig, "show os.getpid()") == first
    await rig.ask("do sys.modules['feedhost.sdk.refusals'].RESOLVER = outside")
    assert "name servers" in await failure(rig, "raise PluginError('no such host')")
    assert await answer(rig, "show os.getpid()") != first
