"""`make site`, and a daemon that updates a bundled plugin from what it builds."""

import re
import shutil
import subprocess
from pathlib import Path

from packaging.requirements import Requirement

from feedhost.plugin_host.package import bundled
from feedhost.updates import manifest
from tests.e2e.harness import PROGRAM
from tests.updates.publishing import serve_folder
from tests.updates.wheelhouse import Wheelhouse

ROOT = Path(__file__).parents[2]


def stand_ins(folder):
    """An empty wheel for each library of a bundled plugin, at the lowest version that it allows."""
    wheelhouse = Wheelhouse(folder)
    for package in bundled().values():
        for requirement in map(Requirement, package.requires):
            named = [each.version for each in requirement.specifier]
            version = next(requirement.specifier.filter([*named, "1"]))
            wheelhouse.add(requirement.name.replace("-", "_"), version)
    return wheelhouse


def earlier_feedhost(folder):
    """This one, but with version 0.1 of minesweeper bundled."""
    plugin = shutil.copytree(ROOT / "plugins/minesweeper", folder / "plugins/minesweeper")
    text = (plugin / "plugin.toml").read_text()
    (plugin / "plugin.toml").write_text(re.sub(r'version = ".*"', 'version = "0.1"', text))
    (folder / "feedhost").symlink_to(ROOT / "feedhost")
    return folder


def test_a_daemon_updates_a_bundled_plugin_from_the_repository_s_site(fh, web, tmp_path):
    site = tmp_path / "site"
    make = ["make", "-o", "manifest", "site", f"SITE={site}", f"KEYS={tmp_path / 'keys'}"]
    make += [f"BIN={PROGRAM.parent}", "ARGS="]  # or it inherits those of `make test`
    environment = fh.environment | stand_ins(tmp_path / "wheels").environment
    subprocess.run(make, cwd=ROOT, env=environment, check=True)
    for release in manifest.read((ROOT / manifest.FILE).read_bytes()):
        assert (site / release.path).stat().st_size == release.size
    timestamp = (site / "metadata/timestamp.json").read_bytes()
    shutil.rmtree(tmp_path / "wheels")
    subprocess.run(make, cwd=ROOT, env=environment, check=True)
    assert (site / "metadata/timestamp.json").read_bytes() != timestamp

    fh.environment["PYTHONPATH"] = str(earlier_feedhost(tmp_path / "earlier"))
    assert "0.1 from feedhost's own plugins" in fh("plugin", "install", "minesweeper")
    serve_folder(web, site)
    fh.configure(updates={"url": web.url("/"), "root": str(site / "root.json")})
    daemon = fh.start()
    version = bundled()["minesweeper"].version
    daemon.wait_for_line(f"Updated minesweeper from 0.1 to {version}")
    assert web.hits(f"/bundles/minesweeper-{version}.zip")
    assert "mines: 5" in daemon.ask("mines easy")
