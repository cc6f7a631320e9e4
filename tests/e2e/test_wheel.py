"""What pip installs works with no checkout: data files, bundled plugins and child processes."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.e2e import harness

ROOT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, cwd="/")
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, venv):
    """Returns the package's folder. The libraries are borrowed, so no network is needed."""
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    run(*pip, "wheel", "--no-index", "--no-deps", "--no-build-isolation", "-w", venv, source)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*pip, "--python", venv, "install", "--no-index", "--no-deps", *venv.glob("*.whl"))
    (site,) = venv.glob("lib/*/site-packages")
    # A folder named in a .pth file has its own .pth files ignored, and with them the checkout.
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return site / "feedhost"


@pytest.mark.parametrize("source", [ROOT, f"git+{ROOT.as_uri()}"], ids=["folder", "git"])
def test_an_installation_stands_alone(source, fh, blog, tmp_path, monkeypatch):
    if source != ROOT and not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    venv = tmp_path / "venv"
    package = install(source, venv)
    monkeypatch.setattr(harness, "PROGRAM", venv / "bin/feedhost")
    monkeypatch.chdir(tmp_path)
    paths = run(venv / "bin/python", "-c", "import json, sys; print(json.dumps(sys.path))")
    assert str(ROOT) not in json.loads(paths)
    if source == ROOT:
        files = (path for path in (ROOT / "feedhost").rglob("*") if path.is_file())
        wanted = {path.relative_to(ROOT / "feedhost") for path in files if path.suffix != ".pyc"}
        assert [path for path in wanted if not (package / path).exists()] == []

    (fh.home / "feedhost.toml").unlink()
    fh("init")
    assert "[fetch]" in (fh.home / "feedhost.toml").read_text()
    fh.configure(fetch={"interval": "1s"})
    fh("plugin", "install", "minesweeper")
    fh("add", blog.url)
    daemon = fh.start()
    blog.publish("From a wheel")
    daemon.wait_for_line("From a wheel")
    daemon.type("mines easy")
    daemon.wait_for_line("mines: 5")
