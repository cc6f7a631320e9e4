"""Declared settings: their declarations, values, and what is typed for them."""

import json
import random

import pytest

from feedhost.sdk import settings
from feedhost.sdk.settings import SettingError

DECLARED = {
    "step": {"type": "integer", "default": 1},
    "token": {"type": "secret"},
    "loud": {"type": "boolean", "required": False},
    "mode": {"type": "text", "default": "a", "choices": ["a", "b"]},
    "rooms": {"type": "list", "default": []},
    "hooks": {"type": "table", "default": {}, "secret": True},
    "limits": {"type": "table", "default": {}},
}


@pytest.mark.parametrize(
    ("declaration", "said"),
    [
        ({"type": "int"}, "needs a type"),
        ({"type": ["text"]}, "needs a type"),
        ({"type": "text", "defualt": "x"}, "did you mean default"),
        ({"type": "integer", "default": True}, "default must be a whole number"),
        ({"type": "text", "default": "x", "required": True}, "cannot have a default"),
        ({"type": "text", "help": 1}, "help must be text"),
    ],
)
def test_a_wrong_declaration_is_named(declaration, said):
    settings.check_declarations(DECLARED)
    with pytest.raises(SettingError, match=rf"\[settings.step\].*{said}"):
        settings.check_declarations({"step": declaration})


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"token": "t", "stepp": 2}, "no setting called stepp; did you mean step"),
        ({"token": "t", "step": "2"}, "step must be a whole number"),
        ({"token": "t", "mode": "c"}, "mode takes only a, b"),
        ({}, "token is required"),
    ],
)
def test_a_wrong_value_is_named(values, said):
    with pytest.raises(SettingError, match=said):
        settings.checked(DECLARED, values)


def test_defaults_are_filled_in_and_undeclared_plugins_take_anything():
    filled = {"step": 1, "token": "t", "mode": "a", "rooms": [], "hooks": {}, "limits": {}}
    assert settings.checked(DECLARED, {"token": "t"}) == filled
    assert settings.checked(None, {"any": 1}) == {"any": 1}
    assert settings.checked({"*": {"type": "table"}}, {"blog": {}}) == {"blog": {}}
    assert settings.mistakes({}, {"any": 1})


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("step", "2", 2),
        ("token", "123", "123"),
        ("token", '"a" # b', '"a" # b'),
        ("token", '""', ""),
        ("loud", "On", True),
        ("rooms", "a/#b, c/#d", ["a/#b", "c/#d"]),
        ("rooms", '[["a", "b"]]', [["a", "b"]]),
        ("hooks.widget", "123", "123"),
        ("hooks", '{ a = "b" }', {"a": "b"}),
        ("limits.a", "3", 3),
        ("limits.a", "2027-01-01", "2027-01-01"),
    ],
)
def test_what_is_typed_is_read_by_the_declared_type(key, text, value):
    assert settings.read_value(DECLARED, settings.read_key(key), text) == value


@pytest.mark.parametrize(
    ("key", "text"),
    [("step", "2.5"), ("step.a", "1"), ("loud", "maybe"), ("rooms", "[a"), ("limits.a", "{")],
)
def test_what_does_not_fit_is_refused(key, text):
    with pytest.raises(SettingError):
        settings.read_value(DECLARED, settings.read_key(key), text)


def test_any_key_can_be_spelled_and_any_text_is_json_or_refused():
    assert settings.read_key("rooms.work/qa@example.org") == ("rooms", "work/qa@example.org")
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices("ab1.,\"'[]{}#= é", k=chance.randint(1, 6)))
        assert settings.read_key(settings.spell_key(("a", text))) == ("a", text)
        try:
            assert json.dumps(settings.read_value(None, ("a",), text)) != "null"
        except SettingError:
            assert text[0] in "[{"
