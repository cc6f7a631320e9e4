import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from feedhost.cli import authoring
from feedhost.sdk import Item, PluginError
from feedhost.sdk.testing import FakeHost
from tests.updates.wheelhouse import Wheelhouse

STARTERS = Path(authoring.__file__).with_name("starters.toml")
MANUAL = Path(__file__).parents[2] / "docs" / "plugin-api.md"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my-json"
    assert CliRunner().invoke(authoring.new, [str(folder)]).exit_code == 0
    return folder


@pytest.mark.parametrize("has_pytest", [True, False])
def test_a_new_plugin_passes_its_test_until_it_is_broken(folder, monkeypatch, has_pytest):
    if not has_pytest:
        monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    code = folder / "__init__.py"
    (folder / "helper.py").touch()
    code.write_text("from . import helper\n" + code.read_text())
    before = sorted(folder.rglob("*"))
    assert CliRunner().invoke(authoring.test, [str(folder)]).exit_code == 0
    code.write_text(code.read_text().replace("Hello", "Howdy"))
    assert CliRunner().invoke(authoring.test, [str(folder)]).exit_code == 1
    assert sorted(folder.rglob("*")) == before


@pytest.fixture
def run_tests(monkeypatch, capfd, tmp_path):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(folder, *options):
        result = CliRunner().invoke(authoring.test, [str(folder), *options], obj=tmp_path / "home")
        return result.exit_code, "".join(capfd.readouterr()) + str(result.exception)

    return run


@pytest.mark.parametrize("kind", tomllib.loads(STARTERS.read_text()))
def test_each_kind_starts_with_a_test_that_passes(tmp_path, monkeypatch, run_tests, kind):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    folder = tmp_path / "my_first"
    assert CliRunner().invoke(authoring.new, [str(folder), "--kind", kind]).exit_code == 0
    status, output = run_tests(folder)
    assert status == 0, output
    assert [hook.kind for hook, _ in FakeHost(folder).plugin._hooks.values()][-1] == kind


def test_the_tests_are_confined_to_what_is_declared_or_allowed(folder, tmp_path, run_tests):
    (words := tmp_path / "words.txt").write_text("words")
    (tmp_path / "pyproject.toml").write_text("")
    (tmp_path / "conftest.py").write_text("")
    (folder / "tests/test_more.py").write_text(
        "import socket\n"
        f"def test_file(tmp_path): (tmp_path / 'a').write_text(open('{words}').read())"
        "\ndef test_socket(): socket.socket().close()\n"
    )
    status, output = run_tests(folder)
    assert status == 1 and "2 failed, 1 passed" in output and "--allow PERMISSION" in output
    assert f"allow my-json read:{words}" in output and "allow my-json network" in output
    with (folder / "plugin.toml").open("a") as manifest:
        manifest.write('permissions = ["network"]\n')
    assert run_tests(folder, "--allow", f"read:{words}")[0] == 0


def test_the_tests_run_unconfined_only_when_that_is_asked(folder, monkeypatch, run_tests):
    monkeypatch.setenv("FEEDHOST_LANDLOCK_ABI", "0")
    status, output = run_tests(folder)
    assert status == 1 and "--allow unconfined" in output
    assert run_tests(folder, "--allow", "unconfined")[0] == 0


def test_the_tests_get_the_plugins_libraries(folder, tmp_path, monkeypatch, run_tests):
    Wheelhouse(tmp_path / "wheels").use(monkeypatch).add("idna", "0.1")
    with (folder / "plugin.toml").open("a") as manifest:
        manifest.write('requires = ["idna"]\n')
    (folder / "tests/test_more.py").write_text("def test(): import idna; assert idna.VERSION")
    status, output = run_tests(folder)
    assert status == 0 and "2 passed" in output, output


def test_new_overwrites_nothing(folder):
    (folder / "__init__.py").write_text("mine")
    assert "exists already" in str(CliRunner().invoke(authoring.new, [str(folder)]).exception)
    assert (folder / "__init__.py").read_text() == "mine"


def test_the_sdk_needs_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import feedhost.sdk.child, feedhost.sdk.testing;"
        "print({n.split('.')[0] for n in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'feedhost'}\n"


def test_the_manuals_examples_work_on_the_fake_host(folder):
    *examples, test = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)
    (folder / "__init__.py").write_text("\n".join(examples))
    scope = {"__file__": str(folder / "tests" / "test_plugin.py")}
    exec(test, scope)
    scope["test_teasers_are_filled_in"]()

    host = FakeHost(folder, {"hooks": {"ops": "https://hooks.test/1"}})
    assert host.command("hello you") == ["Hello, alice! You said: you"]
    assert host.hear("see RFC 9110") == ["https://www.rfc-editor.org/rfc/rfc9110"]
    assert host.hear("nothing") == []
    host.command("vote tea")
    host.restart()
    assert host.command("vote tea") == ["tea has 2"]
    host.tick()
    assert host.command("vote tea") == ["tea has 1"]

    [kept] = host.store([Item(title="Sponsored: buy"), Item(title="A", content="<video>")])
    assert (kept.tags, kept.number) == (["video"], 1)
    assert host.widgets(Item(link="https://a.test/?a&b")) == [
        '<a href="https://web.archive.org/web/https://a.test/?a&amp;b">Archived copy</a>'
    ]
    assert host.read("https://a.test/", "/one\n/two", "text/html") is None
    assert [i.link for i in host.read("https://a.test/", "/1\n/2", "text/uri-list").items] == [
        "/1",
        "/2",
    ]
    host.serve("https://hooks.test/1", status=503)
    with pytest.raises(PluginError, match="503"):
        host.deliver("ops", kept, text="line")
    assert host.requests[-1].body == b'{"text": "line"}'
