"""What a version runs with, from its declarations, the config and `plugin set`."""

from feedhost.config import Config
from feedhost.plugin_host.settings import without_secrets
from feedhost.store.plugins.choices import Choices
from feedhost.updates.setups import granted, settings_of

OLD = {"step": {"type": "text", "default": "1"}}
NEW = {"step": {"type": "integer", "default": 1}, "token": {"type": "secret"}}


def read(declared, written=None, **chosen):
    return settings_of("echo", declared, Config(plugins={"echo": written or {}}), Choices(**chosen))


def test_what_was_typed_is_read_as_each_version_declares_it():
    assert read(OLD, typed={"step": "2"}).values == {"step": "2"}
    assert read(NEW, typed={"step": "2", "token": "3"}).values == {"step": 2, "token": "3"}
    assert "plugin unset echo step" in str(read(NEW, typed={"step": "x"}).mistakes[0])


def test_a_key_of_another_version_is_unused_and_any_other_is_a_mistake():
    found = read(OLD, {"token": "t", "stepp": 1}, known=NEW)
    assert (found.values, found.unused, len(found.mistakes)) == ({"step": "1"}, ["token"], 1)


def test_the_config_wins_entry_by_entry():
    typed = {"a.x": "1", "a.y": "1", "b.x": "1", "c": "{ x = 1 }", "c.y": "2"}
    found = read(None, {"a": {"x": 2}, "b": 2}, typed=typed)
    assert found.values == {"a": {"x": 2, "y": 1}, "b": 2, "c": {"x": 1, "y": 2}}


def test_a_secret_is_hidden_however_an_error_spells_it():
    secret = "up\\per half\nlower/half"
    hidden = read(NEW, {"token": secret}).hidden
    for text in (repr(secret), "?t=up%5Cper+half%0Alower%2Fhalf", *secret.split("\n")):
        assert "half" not in without_secrets({}, text, hidden)


def test_a_denial_outranks_a_declaration():
    chosen = Choices(allowed=frozenset({"read:/a"}), denied=frozenset({"network"}))
    assert granted(["network"], chosen) == {"read:/a"}
