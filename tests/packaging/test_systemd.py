"""The unit, and the daemon as systemd would see it."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.e2e.harness import PROGRAM, Daemon
from tests.servers.process import require, wait_for

UNIT = Path(__file__).parents[2] / "packaging/feedhost.service"


def analyze(*arguments):
    done = subprocess.run([require("systemd-analyze"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def settings(key):
    return re.findall(rf"^{key}=(.*)", UNIT.read_text(), re.M)


def system_calls(group):
    names = re.findall(r"^ +([@\w-]+)$", analyze("syscall-filter", group).stdout, re.M)
    return {call for name in names for call in (system_calls(name) if "@" in name else [name])}


def test_the_unit_is_valid_and_hardened(tmp_path):
    analyze("security", "--offline=true", "--threshold=20", UNIT)
    (unit := tmp_path / UNIT.name).write_text(
        re.sub(r"(?m)^(Exec\w+)=feedhost", rf"\1={PROGRAM}", UNIT.read_text())
    )
    assert UNIT.name not in analyze("verify", "--man=no", unit).stderr


def test_the_unit_allows_what_the_daemon_and_its_children_do(fh, blog, tmp_path):
    fh.configure(fetch={"interval": "1s"})
    fh("plugin", "install", "minesweeper")
    fh("add", blog.url.replace("127.0.0.1", "localhost"))
    trace = tmp_path / "trace"
    traced = [require("strace"), "-f", "-qq", "-o", trace, PROGRAM, "run"]
    fh.daemons.append(daemon := Daemon(traced, fh.environment))
    daemon.wait_for_log("is running on")
    (process,) = psutil.Process(daemon.process.pid).children()
    try:
        blog.publish("Second")
        daemon.wait_for_line("Second")
        daemon.type("mines easy")
        daemon.wait_for_line("mines: 5")
    finally:
        process.terminate()
    assert daemon.process.wait(60) == 0

    calls = trace.read_text()
    assert "feedhost.polling.worker" in calls and "feedhost.sdk.child" in calls
    assert "landlock_restrict_self" in calls
    allowed = set()
    for group in settings("SystemCallFilter"):
        listed = system_calls(group.lstrip("~")) if "@" in group else set(group.split())
        allowed = allowed - listed if group.startswith("~") else allowed | listed
    if os.geteuid() == 0:
        allowed |= {"fchown", "capset"}  # SQLite and plugins call these only for root
    assert set(re.findall(r"^\d+ +(\w+)\(", calls, re.M)) - allowed == set()
    families = set(re.findall(r"socket(?:pair)?\((\w+)", calls))
    assert families <= set(settings("RestrictAddressFamilies")[0].split())


@pytest.mark.parametrize("abstract", [False, True])
def test_readiness_watchdog_reload_and_stop(fh, tmp_path, abstract):
    name = f"@feedhost-test-{os.getpid()}" if abstract else str(tmp_path / "n")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(re.sub("^@", "\0", name))
        systemd.settimeout(60)

        def news():
            while (message := systemd.recv(1024).decode()) == "WATCHDOG=1":
                pass
            return message

        fh.environment |= {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "300000"}
        daemon = fh.start(wait=False)
        assert news() == "READY=1"
        assert [systemd.recv(1024) for _ in range(3)] == [b"WATCHDOG=1"] * 3
        for config in ("", "not toml"):
            (fh.home / "feedhost.toml").write_text(f"{config}\n[web]\nlisten = ''")
            daemon.reload()
            assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", news())
            assert news() == "READY=1"
        daemon.process.send_signal(signal.SIGTERM)
        assert news() == "STOPPING=1"
        assert daemon.process.wait(60) == 0


@pytest.mark.parametrize(("ours", "start"), [(True, "<6>"), (False, r"\d{4}-\S+ \S+ ")])
def test_lines_for_the_journal_have_a_priority_and_no_time(fh, tmp_path, ours, start):
    with (log := tmp_path / "log").open("w") as stream:
        status = (log if ours else tmp_path).stat()
        journal = {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        with subprocess.Popen(
            [PROGRAM, "run"], env=fh.environment | journal, stdin=subprocess.DEVNULL, stderr=stream
        ) as process:
            try:
                wait_for(lambda: "is running" in log.read_text(), "the first line")
            finally:
                process.terminate()
    assert re.match(f"{start}feedhost \\S+ is running", log.read_text())
