"""The examples in docs/plugin-services.md."""

import re
from pathlib import Path

import pytest

from feedhost.sdk import PluginError, Refused, limits
from feedhost.sdk.testing import FakeHost

MANUAL = Path(__file__).parents[2] / "docs" / "plugin-services.md"
*EXAMPLES, TESTS = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)


@pytest.fixture
def host(tmp_path):
    (tmp_path / "plugin.toml").write_text('name = "hello"')
    (tmp_path / "__init__.py").write_text("\n".join(EXAMPLES))
    return FakeHost(tmp_path, {"token": "secret"})


@pytest.mark.parametrize("name", re.findall(r"def (test_\w+)", TESTS))
def test_its_own_tests_pass(host, name):
    scope = {"__file__": str(host.folder / "tests" / "test_plugin.py")}
    exec(TESTS, scope)
    scope[name]()


def test_the_routes(host):
    signed = {"Authorization": "Bearer secret"}
    for status in ("failed", "passed"):
        host.request("/build", {"id": "1", "status": status}, headers=signed)
    assert [item.title for item in host.emitted["builds"]] == ["Build passed"]
    asked = [("/build", "{}"), ("/build", None), ("/other", None), ("/note", None)]
    assert [host.request(*each).status for each in asked] == [401, 405, 404, 303]
    assert host.request("/build", "{", headers=signed).status == 400
    assert host.request("/build", "x" * (limits.WEB_BODY + 1)).status == 413
    host.request("/note", "text=%3Cb%3E", user="ada")
    assert 'value="&lt;b&gt;"' in host.request("/note", user="ada").text
    assert 'value=""' in host.request("/note", user="bob").text


def test_an_id_may_be_a_number_and_any_other_wrong_type_is_named(host):
    signed = {"Authorization": "Bearer secret"}
    for number in (7, "7"):
        host.request("/build", {"id": number, "status": "passed"}, headers=signed)
    assert [item.id for item in host.emitted["builds"]] == ["7"]
    with pytest.raises(TypeError, match="an Item's id is text or None, not list"):
        host.request("/build", {"id": [7], "status": "passed"}, headers=signed)


def test_the_service(host):
    with pytest.raises(PluginError, match="nothing answers"), host.service("watch"):
        pass
    host.serve("https://status.example/alerts", [{"id": "a", "text": "Disk full"}])
    with host.service("watch"):
        pass
    assert [item.title for item in host.emitted["alerts"]] == ["Disk full"]


def test_the_network(host):
    host.serve("https://board.example/me", status=401)
    with pytest.raises(Refused), host.connect("board://board.example"):
        pass
    host.serve("https://board.example/me", {"name": "bot"})
    host.serve("https://board.example/posts?after=0", [])
    host.serve("https://board.example/posts", status=429, headers={"Retry-After": "3"})
    with host.connect("board://board.example") as chat, pytest.raises(PluginError) as raised:
        chat.say("news", "Hello")
    assert (chat.nick, raised.value.retry_after) == ("bot", 3)
