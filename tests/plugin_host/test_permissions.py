import pytest

from feedhost.plugin_host import permissions
from feedhost.problems import FeedhostError


def test_a_path_has_one_spelling(tmp_path, monkeypatch):
    (real := tmp_path / "a:b").mkdir()
    (tmp_path / "link").symlink_to(real)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    typed = ["read:a:b", "READ:~/link/", f" read:{tmp_path}/./link/../a:b"]
    assert set(map(permissions.parse, typed)) == {f"read:{real}"}


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [
        ("netwrok", "network"),
        ("network:example.org", "network"),
        ("read:", "read:PATH"),
        ("wirte:/srv", "write:PATH"),
        ("read:a\nb", "read:PATH"),
        ("/srv/words", "read:/srv/words"),
    ],
)
def test_nonsense_is_refused_with_the_nearest_word(typed, nearest):
    with pytest.raises(FeedhostError, match=f"Did you mean {nearest}\\?"):
        permissions.parse(typed)


def test_a_grant_that_would_do_nothing_is_refused(tmp_path):
    (home := tmp_path / "home").mkdir()
    permissions.check_grantable(f"read:{tmp_path}", home)
    for permission in (f"read:{tmp_path}/absent", f"write:{tmp_path}", f"write:{home}"):
        with pytest.raises(FeedhostError, match=r"does not exist|takes in"):
            permissions.check_grantable(permission, home)


def test_only_the_network_can_be_declared():
    permissions.check_declared(["network"])
    for permission in ("unconfined", "read:/", "Network", "network:x"):
        with pytest.raises(FeedhostError, match='"network"'):
            permissions.check_declared([permission])


def test_what_a_grant_includes():
    wanted = ["network", "read:/a/b", "read:/ab", "unconfined", "write:/a/b"]
    assert permissions.covers(["unconfined"], wanted)
    assert permissions.missing(["write:/a", "network"], wanted) == ["read:/ab", "unconfined"]
    assert permissions.missing(["read:/"], wanted) == ["network", "unconfined", "write:/a/b"]
    assert len(set(map(permissions.describe, wanted))) == len(wanted)
