"""Several update servers, and the libraries that come from them."""

import sqlite3
from contextlib import closing

from feedhost.updates.layout import fingerprint
from tests.e2e.harness import Feedhost
from tests.servers.process import wait_for
from tests.servers.web import WebServer
from tests.updates.publishing import Publisher, write_plugin
from tests.updates.wheelhouse import Wheelhouse

USES = "import lib\nplugin.command('NAME-lib')(lambda call: lib.VERSION)"


def trust(fh, publisher):
    mark = fingerprint((publisher.folder / "root.json").read_bytes())
    return fh("plugin", "trust", publisher.settings["url"], "--fingerprint", mark)


def sql(fh, statement):
    with closing(sqlite3.connect(fh.home / "feedhost.db")) as database, database:
        return database.execute(statement).fetchall()


def test_each_plugin_updates_only_from_its_own_server_whatever_the_others_do(fh, web, tmp_path):
    with WebServer() as other_web:
        one, two = Publisher(tmp_path / "1", web), Publisher(tmp_path / "2", other_web)
        first, second = one.settings["url"], two.settings["url"]
        one.publish()
        two.version = 10
        for name in ("echo", "other", "minesweeper"):
            two.publish(name=name)
        assert "another fingerprint" in fh.fails(
            "plugin", "trust", first, "--fingerprint", "0" * 64
        )
        assert "not trusted" in fh.fails("plugin", "trust", first, input="")
        assert "It offers: echo" in fh("plugin", "trust", first, input="y\n")
        trust(fh, two)

        daemon = fh.start()
        assert f"feedhost plugin trust {first}" in daemon.ask(f"plugin install {first}")
        assert "only the command line" in daemon.ask(f"plugin trust {first}")
        assert "Choose one" in daemon.ask("plugin install echo")
        assert daemon.ask(f"plugin install echo --from {first}") == f"Installed echo 1 from {first}"
        assert daemon.ask("plugin install other") == f"Installed other 12 from {second}"
        assert "feedhost's own plugins" in daemon.ask("plugin install minesweeper")
        assert daemon.ask("plugin update") == "Everything is up to date."

        web.stall("/metadata/timestamp.json")
        two.publish(name="zebra")
        daemon.ask(f"plugin install zebra --from {second}")
        two.publish("time.sleep(600)", name="other")
        two.publish(name="zebra")
        daemon.reload()
        daemon.wait_for_line("Updated zebra from 14 to 16")
        assert "stays at" not in str(daemon.lines)  # Neither has timed out yet.
        assert daemon.ask(f"plugin distrust {first}").endswith("them: echo")
        assert "no longer trusted" in daemon.ask("plugin update echo")
        assert "no longer trusted" in daemon.ask("plugin install echo")
        assert daemon.ask("echo hi") == "echo 1 hi"
        assert daemon.stop() == 0


def test_wheels_are_kept_once_for_as_long_as_a_version_needs_them(fh, web, tmp_path, monkeypatch):
    house = Wheelhouse(tmp_path / "wheels").use(monkeypatch)
    house.add("lib", "1", files={"lib/large": bytes(5 * 2**20)})
    house.add("lib", "2")
    publisher = Publisher(tmp_path, web)
    fh.configure(updates=publisher.settings)

    asked, serve = [], web.fallback
    web.fallback = lambda visit: asked.append(visit.path) or serve(visit)

    def publish(name, version):
        publisher.publish(USES.replace("NAME", name), f'requires = ["lib=={version}"]', name=name)

    publish("echo", 1)
    publish("other", 1)
    daemon = fh.start()
    for name in ("echo", "other"):
        assert "Installed" in daemon.ask(f"plugin install {name}")
    publish("echo", 2)
    daemon.ask("plugin update")
    assert (daemon.ask("echo-lib"), daemon.ask("other-lib")) == ("2", "1")
    assert len([path for path in asked if path.endswith(".whl")]) == 2
    daemon.ask("plugin rollback echo")
    assert daemon.ask("echo-lib") == "1"
    assert sql(fh, "SELECT count(DISTINCT sha256) FROM plugin_wheels") == [(1,)]

    fh("backup", tmp_path / "backup.db")
    with closing(Feedhost(tmp_path / "new")) as new:
        new("restore", tmp_path / "backup.db")
        new.configure(updates=publisher.settings)
        # As if it had been made on another kind of machine.
        sql(new, "UPDATE plugin_libraries SET platform = 'x', file = 'lib-1-cp311-abi3-win32.whl'")
        restored = new.start()
        restored.wait_for_line("other 2 has libraries for this machine")
        restored.wait_for_line("echo stays at 1")  # which the server lists no more
        new.environment |= house.environment
        new("plugin", "update", "echo", "other")
        wait_for(lambda: restored.ask("echo-lib") == restored.ask("other-lib") == "1", "both")
        assert [each["error"] for each in new.json("plugin", "list")] == [None, None]


def test_a_folder_gets_its_wheels_from_pip_or_is_told_what_it_lacks(fh, tmp_path, monkeypatch):
    house = Wheelhouse(tmp_path / "wheels").use(monkeypatch)
    fh.environment |= house.environment
    folder = write_plugin(tmp_path / "echo", 1, "import lib", toml='requires = ["lib"]')
    assert "pip install lib" in fh.fails("plugin", "install", folder)
    house.add("lib", "1")
    fh("plugin", "install", folder)
    assert "lib-1-py3-none-any.whl" in fh("plugin", "info", "echo")
