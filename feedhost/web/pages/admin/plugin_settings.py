"""The form that a plugin's declared settings make. A secret goes in, and never comes back out."""

import json
from typing import Any

from msgspec import Struct

from feedhost.actions import plugin_settings
from feedhost.actions.plugin_info import Info, Setting
from feedhost.config import Config
from feedhost.language import _
from feedhost.net.tokens import HIDDEN
from feedhost.problems import FeedhostError
from feedhost.sdk.settings import ANY_OTHER, spell_key
from feedhost.updates.setups import overrides
from feedhost.web.context import RequestContext


class Value(Struct, frozen=True):
    key: str  # as `plugin set` takes it
    text: str  # with its secrets hidden
    in_config: bool

    @property
    def is_whole(self) -> bool:
        """Whether it can be edited, which would otherwise save the stars."""
        return HIDDEN not in self.text


class Field(Struct, frozen=True):
    setting: Setting
    value: Value
    entries: dict[str, Value] | None  # of a table, or of the keys that are not declared by name


def fields(info: Info, config: Config, takes_any: bool) -> list[Field]:
    """`takes_any` is for a plugin that declares no settings, and so can be given any."""
    written = config.plugins.get(info.name, {})

    def value(of: Any, *path: str, is_text: bool = False) -> Value:
        text = str(of) if is_text else json.dumps(of, ensure_ascii=False)
        return Value(spell_key(path), "" if of is None else text, overrides(written, path))

    def entries(setting: Setting) -> dict[str, Value] | None:
        if setting.key == ANY_OTHER:
            return {}
        if setting.type != "table" and not isinstance(setting.value, dict):
            return None
        return {name: value(of, setting.key, name) for name, of in (setting.value or {}).items()}

    other = Setting(
        ANY_OTHER, None, _("Its README says which it has"), False, None, None, False, []
    )
    return [
        Field(each, value(each.value, each.key, is_text=each.type == "text"), entries(each))
        for each in [*info.settings, *[other] * takes_any]
    ]


async def set_(context: RequestContext, name: str) -> str:
    """`entry` is a name within the table `key`, or without a `key` a setting's own."""
    key, entry, text = context.field("key"), context.field("entry").strip(), context.field("value")
    if "entry" in context.form:
        if not entry:
            raise FeedhostError("admin.entry_needs_name")
        key = spell_key([key, entry]) if key else entry
    kind = context.field("type")
    if not text and kind not in ("text", "list"):
        raise FeedhostError("actions.setting_needs_value", key=key)
    if kind in ("text", "secret"):  # so that quotes which were typed are part of it
        text = json.dumps(text, ensure_ascii=False)
    return str(await plugin_settings.set_(context.core, name, key, text))


async def unset(context: RequestContext, name: str) -> str:
    try:
        return str(await plugin_settings.unset(context.core, name, context.field("key")))
    except FeedhostError as error:
        if error.code != "plugins.not_set":
            raise
        return _("No value of yours is stored for {key}").format(key=error.problem.facts["key"])
