"""Libraries that travel with plugins, from `publish add` to a running daemon."""

import re
import shutil
from contextlib import closing

import pytest

from tests.e2e.harness import Feedhost
from tests.servers.process import wait_for
from tests.updates.publishing import Publisher, write_plugin
from tests.updates.wheelhouse import Wheelhouse

# feedhost itself uses a much newer msgspec.
CODE = """
import msgspec, shared

@plugin.command("NAMElibs")
def libraries(call):
    return f"msgspec {msgspec.VERSION}, shared {shared.VERSION}"
"""


@pytest.fixture
def wheelhouse(tmp_path, monkeypatch):
    wheelhouse = Wheelhouse(tmp_path / "wheelhouse").use(monkeypatch)
    wheelhouse.add("shared", 7)
    for version in ("0.1", "0.2", "0.3"):
        wheelhouse.add("msgspec", version, "shared")
    return wheelhouse


@pytest.fixture
def publisher(fh, web, tmp_path, wheelhouse):
    """The daemon's pip, were it run, would find nothing."""
    fh.environment |= Wheelhouse(tmp_path / "empty").environment
    publisher = Publisher(tmp_path, web)
    fh.configure(updates=publisher.settings)
    return publisher


def requiring(name, version):
    toml = f'requires = ["msgspec=={version}"]'
    return {"name": name, "more": CODE.replace("NAME", name), "toml": toml}


def wheel_on(publisher, start):
    (path,) = publisher.folder.rglob(f"{start}*.whl")
    return path


def downloads(publisher, start):
    return len(publisher.web.hits(f"/{wheel_on(publisher, start).relative_to(publisher.folder)}"))


def test_each_plugin_has_its_own_versions_through_a_rollback_and_a_restore(fh, publisher, tmp_path):
    publisher.publish(**requiring("one", "0.1"))
    publisher.publish(**requiring("two", "0.2"))
    daemon = fh.start()
    for name in ("one", "two"):
        assert f"Installed {name}" in daemon.ask(f"plugin install {name}")
    assert daemon.ask("onelibs") == "msgspec 0.1, shared 7"
    assert daemon.ask("twolibs") == "msgspec 0.2, shared 7"

    publisher.publish(**requiring("one", "0.3"))
    assert "Updated one" in daemon.ask("plugin update one")
    assert daemon.ask("onelibs") == "msgspec 0.3, shared 7"
    assert [downloads(publisher, each) for each in ("shared", "msgspec-0.1")] == [1, 1]
    fh("backup", tmp_path / "backup")

    shutil.rmtree(publisher.folder)
    assert "Rolled one back" in daemon.ask("plugin rollback one")
    assert daemon.ask("onelibs") == "msgspec 0.1, shared 7"
    wait_for(lambda: len(list(fh.home.glob("libraries/*/files"))) == 2, "the unused set to go")
    daemon.stop()
    shutil.rmtree(fh.home)

    with closing(Feedhost(tmp_path / "new")) as new:
        new.environment |= Wheelhouse(tmp_path / "empty").environment
        new("restore", tmp_path / "backup")
        daemon = new.start()
        assert daemon.ask("onelibs") == "msgspec 0.3, shared 7"
        assert daemon.ask("twolibs") == "msgspec 0.2, shared 7"
        assert "Rolled one back" in daemon.ask("plugin rollback one")
        assert daemon.ask("onelibs") == "msgspec 0.1, shared 7"


def test_an_altered_wheel_leaves_the_old_version_serving(fh, publisher):
    publisher.publish(**requiring("one", "0.1"))
    daemon = fh.start()
    assert "Installed one" in daemon.ask("plugin install one")
    publisher.publish(**requiring("one", "0.2"))
    path = wheel_on(publisher, "msgspec-0.2")
    signed = path.read_bytes()
    path.write_bytes(signed.replace(b"'0.2'", b"'6.6'"))
    assert f"{path.name} does not match its signed hash" in daemon.ask("plugin update one")
    assert daemon.ask("onelibs") == "msgspec 0.1, shared 7"
    path.write_bytes(signed)
    assert "Updated one" in daemon.ask("plugin update one")
    assert daemon.ask("onelibs") == "msgspec 0.2, shared 7"


def test_a_folder_is_installed_with_wheels_from_pip(fh, wheelhouse, tmp_path):
    fh.environment |= wheelhouse.environment
    folder = write_plugin(tmp_path / "one", 1, **requiring("one", "0.9"))
    assert re.search(r"no wheel of msgspec==0\.9 for Python", fh.fails("plugin", "install", folder))
    fh("plugin", "install", write_plugin(folder, 1, **requiring("one", "0.1")))
    shutil.rmtree(wheelhouse.folder)
    shutil.rmtree(fh.home / "libraries")
    assert fh.start().ask("onelibs") == "msgspec 0.1, shared 7"
