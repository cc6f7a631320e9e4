"""Snapshots and wheels, on both databases."""

import pytest

from feedhost.config.duration import DAY
from feedhost.problems import FeedhostError
from feedhost.store.plugins import installs, plugin_state, snapshots, wheels
from feedhost.store.plugins.installs import Version


def install(conn, digest, name="echo"):
    seen, snapshot = installs.everything(conn).get(name), snapshots.take(conn, name)
    version = Version(name, digest, digest, "", "path", "{}", "{}", b"")
    installs.record(conn, version, seen, "auto", snapshot, 0)
    return installs.get(conn, name)


def test_a_version_that_was_undone_writes_no_more_until_it_is_tried_again(database):
    with database.write() as conn:
        install(conn, "1")
        plugin_state.put(conn, "echo", "a", "1", "1")
        seen = install(conn, "2")
        assert snapshots.is_current(conn, "echo", seen.snapshot)
        plugin_state.put(conn, "echo", "b", "2", "2")
        assert not snapshots.is_current(conn, "echo", seen.snapshot)
        installs.restore_state(conn, seen)
        installs.roll_back(conn, seen)
        with pytest.raises(FeedhostError, match="was rolled back"):
            plugin_state.put(conn, "echo", "a", "2", "2")
        plugin_state.put(conn, "echo", "c", "1", "1")
        assert plugin_state.everything(conn, "echo") == {"a": "1", "c": "1"}
        snapshots.take(conn, "echo")
        plugin_state.put(conn, "echo", "a", "2", "2")


def test_a_wheel_stays_while_a_kept_or_an_arriving_version_needs_it(database):
    size = wheels.PIECE + 1

    def need(plugin, version, wheel):
        wheels.need(conn, plugin, version, "here", [("a.whl", size, wheel)], 0)
        wheels.add_pieces(conn, wheel, 0, bytes(size))

    def kept():
        return "".join(each for each in "abcd" if wheels.is_whole(conn, each, size))

    with database.write() as conn:
        need("other", "9", "d")
        for version, wheel in zip("123", "abc", strict=True):
            need("echo", version, wheel)
            install(conn, version)
        assert kept() == "bcd"
        wheels.delete_unneeded(conn, None, DAY + 1)
        assert (kept(), wheels.piece(conn, "b", 1)) == ("bc", b"\0")
        installs.remove(conn, "echo")
        assert kept() == ""
