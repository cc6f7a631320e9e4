"""Builds the package, then installs, runs, upgrades and purges it on this very machine."""

import os
import pwd
import subprocess
from pathlib import Path

import pytest

from tests.e2e.harness import Daemon
from tests.servers.process import require

BUILD = Path(__file__).parents[2] / "packaging/build-deb"
HOME = Path("/var/lib/feedhost")
PROGRAM = "/usr/bin/feedhost"
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive"}


def run(*command, typed=None):
    asking = {"DEBIAN_FRONTEND": "teletype"} if typed else {}
    done = subprocess.run(
        command, input=typed or "", capture_output=True, text=True, env=ENVIRONMENT | asking
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def traces():
    places = ("etc", "lib/systemd", "usr/bin", "usr/lib", "usr/share", "var/lib")
    found = run("find", *(f"/{place}" for place in places), "-maxdepth", "4", "-name", "*feedhost*")
    accounts = Path("/etc/passwd").read_text() + Path("/etc/group").read_text()
    return found.split() + [line for line in accounts.split() if line.startswith("feedhost:")]


@pytest.fixture
def package(soak, tmp_path):
    if not soak:
        pytest.skip("it takes minutes, so it is part of `make soak`")
    if os.geteuid() != 0 or Path("/run/systemd/system").exists() or traces():
        pytest.skip("it needs root in a container that has no feedhost of its own")
    require("dpkg-deb")
    yield subprocess.run([BUILD, tmp_path], stdout=subprocess.PIPE, check=True).stdout.strip()
    if traces():
        run("debconf-set-selections", typed="feedhost feedhost/purge_data boolean true\n")
        run("dpkg", "--purge", "feedhost")


def test_the_package_soak(package, blog):
    run("dpkg", "--install", package)
    assert run("dpkg", "--verify", "feedhost") == ""
    assert "feedhost plugin install" in run("man", "-l", "/usr/share/man/man1/feedhost.1.gz")
    config = HOME / "feedhost.toml"
    assert config.read_text() == Path("/usr/share/doc/feedhost/example.toml").read_text()
    config.write_text("[web]\nlisten = ''\n[fetch]\ninterval = '1s'\n")
    run(PROGRAM, "add", blog.url)
    run(PROGRAM, "plugin", "install", "minesweeper")

    as_the_unit_does = ["setpriv", "--reuid=feedhost", "--regid=feedhost", "--clear-groups"]
    daemon = Daemon([*as_the_unit_does, "--no-new-privs", PROGRAM, "run"], ENVIRONMENT)
    try:
        blog.publish("From a package")
        daemon.wait_for_line("From a package")
        daemon.type("mines easy")
        daemon.wait_for_line("mines: 5")
    finally:
        assert daemon.stop() == 0
    assert {path.owner() for path in (HOME, *HOME.rglob("*"))} == {"feedhost"}
    assert pwd.getpwnam("feedhost").pw_shell.endswith("nologin")

    run("dpkg", "--install", package)
    assert "interval = '1s'" in config.read_text()
    assert "are kept" in run("dpkg", "--purge", "feedhost")
    assert not Path("/usr/lib/feedhost").exists()

    run("dpkg", "--install", package)
    assert "From a package" in run(PROGRAM, "search", "package")
    assert "Delete feedhost's data?" in run("dpkg", "--purge", "feedhost", typed="yes\n")
    assert traces() == []
