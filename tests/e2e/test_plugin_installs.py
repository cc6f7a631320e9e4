"""Plugins from the package, a folder and an entry point, with and without a daemon."""

import re
import shutil
import subprocess
import sys
from contextlib import closing

from feedhost.plugin_host.package import bundled
from tests.e2e.harness import PROGRAM, Daemon, Feedhost
from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd
from tests.servers.postgres import shared_postgres
from tests.servers.process import wait_for
from tests.updates.publishing import Publisher, excuse_plugin_tracebacks, write_plugin


def test_a_running_daemon_has_followed_when_the_command_returns(fh, tmp_path):
    daemon = fh.start()
    for version in (2, 1):  # A folder may hold any version.
        fh("plugin", "install", write_plugin(tmp_path / "echo", version))
        assert daemon.ask("echo hi") == f"echo {version} hi"
    assert "SyntaxError" in fh.fails("plugin", "install", write_plugin(tmp_path / "echo", 3, "("))
    [listed] = fh.json("plugin", "list")
    assert (listed["version"], listed["previous"], listed["policy"]) == ("1", "2", "ask")
    fh("plugin", "remove", "echo")
    assert "no such command" in daemon.ask("echo hi")


def test_daemons_on_postgresql_converge_and_one_that_cannot_keeps_its_version(fh, tmp_path):
    picky = "plugin.self_check(lambda: plugin.settings['key'])"
    with closing(Feedhost(tmp_path / "other")) as other:
        url = shared_postgres().new_database()
        fh.configure(database=url, plugins={"echo": {"key": 1}})
        other.configure(database=url)
        first, second = fh.start(), other.start()
        fh("plugin", "install", write_plugin(tmp_path / "echo", 1))
        wait_for(lambda: second.ask("echo hi") == "echo 1 hi", "the second daemon")
        fh.attempt("plugin", "install", write_plugin(tmp_path / "echo", 2, picky))
        wait_for(lambda: "could not switch" in str(first.lines + second.lines), "the owners")
        assert second.ask("echo hi") == "echo 1 hi"
        wait_for(lambda: first.ask("echo hi") == "echo 2 hi", "the first daemon")
        other.configure(plugins={"echo": {"key": 1}})
        second.reload()
        wait_for(lambda: second.ask("echo hi") == "echo 2 hi", "the second daemon")
        assert fh.json("plugin", "list")[0]["error"] is None
        assert "back to 1" in first.ask("plugin rollback echo")
        wait_for(lambda: second.ask("echo hi") == "echo 1 hi", "the second daemon")
        excuse_plugin_tracebacks(other)


def test_a_plugin_that_cannot_run_here_is_refused_with_the_cure(fh, tmp_path):
    newer = write_plugin(tmp_path / "newer", 1, toml="api = 99")
    assert "Upgrade feedhost first" in fh.fails("plugin", "install", newer)
    write_plugin(tmp_path / "search", 1, name="search")
    assert "as feedhost itself has" in fh.fails("plugin", "install", "search", cwd=tmp_path)
    assert "minesweeper" in fh.fails("plugin", "install", "minsweeper")
    assert fh.json("plugin", "list") == []


def test_the_database_alone_holds_a_plugin_and_loading_it_is_cheap(fh, tmp_path):
    fh("plugin", "install", write_plugin(tmp_path / "echo", 1))
    shutil.rmtree(tmp_path / "echo")
    shutil.rmtree(fh.home / "plugins")
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", PROGRAM, "refresh"],
        env=fh.environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "feedhost.updates.installer" in traced.stderr
    assert not re.search(r"\b(tuf|securesystemslib)\b", traced.stderr)
    [code] = (fh.home / "plugins").glob("*/__init__.py")
    code.write_text("raise SystemExit")
    assert fh.start().ask("echo hi") == "echo 1 hi"


def test_an_upgraded_package_brings_its_newer_plugin(fh, tmp_path):
    site = tmp_path / "site-packages"
    (info := site / "acme-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[feedhost.plugins]\necho = acme_echo\n")
    fh.environment["PYTHONPATH"] = str(site)
    write_plugin(site / "acme_echo", 1)
    assert "from an installed package" in fh("plugin", "install", "echo")
    write_plugin(site / "acme_echo", 2)
    daemon = fh.start()
    daemon.wait_for_line("Updated echo from 1 to 2")
    assert daemon.ask("echo hi") == "echo 2 hi"


def test_a_game_of_minesweeper_survives_an_update(fh, web, tmp_path):
    publisher = Publisher(tmp_path, web)
    fh.configure(updates=publisher.settings)
    assert "feedhost's own plugins" in fh("plugin", "install", "minesweeper")
    newer = shutil.copytree(bundled()["minesweeper"].folder, tmp_path / "minesweeper")
    text = (newer / "plugin.toml").read_text()
    (newer / "plugin.toml").write_text(re.sub(r'version = ".*"', 'version = "99"', text))
    with Ngircd() as irc:
        room = Room(fh, irc).start()
        room.ask("mines normal", 6)
        board = room.ask("dig c3", 6).split("\n")[1:]
        assert "．" in "".join(board)
        fh("publish", "add", publisher.folder, newer, "--keys", publisher.keys)
        assert "to 99" in room.ask("plugin update")
        assert room.ask("mines", 6).split("\n")[1:] == board


def test_dev_reloads_on_each_save_and_outlives_a_bad_one(fh, tmp_path):
    folder = write_plugin(tmp_path / "echo", 1)
    fh.daemons.append(dev := Daemon([PROGRAM, "plugin", "dev", folder], fh.environment))
    dev.wait_for_line("Loaded echo. Try: echo")
    write_plugin(folder, 2, "def (")
    assert "SyntaxError" in dev.wait_for_line("Not loaded")
    assert dev.ask("echo hi") == "echo 1 hi"
    start = len(dev.lines)
    write_plugin(folder, 1, "@plugin.command('more2')\ndef more(call): return 'new'")
    dev.wait_for_line("Loaded", start)
    assert dev.ask("more2") == "new"
    assert dev.stop() == 0
    excuse_plugin_tracebacks(fh)
    assert not (fh.home / "plugins").exists()
