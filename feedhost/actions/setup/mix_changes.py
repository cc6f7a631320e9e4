"""Makes the operator's mixes match the file. Their feeds are in `feed_changes.py`."""

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import mixing
from feedhost.actions.setup.difference import Difference
from feedhost.formats.toml_text import spell
from feedhost.problems import FeedhostError
from feedhost.store.announcing import mix_subscriptions
from feedhost.store.readers import mixes
from feedhost.store.readers.mixes import Mix

_KEYS = ("title", "query", "cap", "public")


def make_match(conn: Connection, diff: Difference, now: float) -> list[Mix]:
    """Returns the mixes that are to be removed."""
    unlisted, seen = {mix.name: mix for mix in mixes.every(conn)}, set()
    for key, table in diff.file.mixes.items():
        before, usual = unlisted.pop(key.lower(), None), Mix(key.lower(), key.lower())
        subject, mix = f"mix {usual.name}", before or usual
        with diff.file.at("mixes", key):
            if mixing.checked(usual).name != usual.name or usual.name in seen:
                raise FeedhostError("setup.twice")
            seen.add(usual.name)
            if mix.user_id is not None:
                raise FeedhostError("actions.mix_name_taken")
            if len(table.get("feeds", ())) > mixing.MAX_FEEDS:
                raise FeedhostError("actions.mix_feed_count", most=mixing.MAX_FEEDS)
            if not before:
                diff.add(subject, "made")
            for name in _KEYS:
                old = getattr(mix, name)
                if name in table:
                    with diff.file.at("mixes", key, name):
                        mix = mixing.checked(replace(mix, **{name: table[name]}), mix.query)
                    if (new := getattr(mix, name)) != old:
                        was = f", was {spell(old or '' if name == 'query' else old)}"
                        what = f"{name} = {spell('' if new is None else new)}"
                        diff.change(subject, what + was) if before else diff.add(subject, what)
                elif old != getattr(usual, name) and diff.remove(subject, f"{name} = {spell(old)}"):
                    mix = replace(mix, **{name: getattr(usual, name)})
            if mix != before:
                mixes.save(conn, replace(mix, changed_at=now))
                mix_subscriptions.copy_title(conn, mix)
    ours = (mix for mix in unlisted.values() if mix.user_id is None)
    return [mix for mix in ours if diff.remove(f"mix {mix.name}", "the whole mix")]
