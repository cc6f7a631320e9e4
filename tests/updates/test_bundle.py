import os
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.updates import limits
from feedhost.updates.bundle import BundleError, digest, pack, unpack
from feedhost.updates.cache import Unpacked
from tests.updates.publishing import zip_with


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


FILES = {"plugin.toml": b"x", "__init__.py": b"y" * 500, "data/tests/é.txt": b"z"}


def test_a_bundle_is_the_same_bytes_on_every_machine(tmp_path):
    assert (
        digest(pack(fill(tmp_path, FILES)))
        == "351b0d9d2dd7b42e3a9123a0d739d8a607f42bc4e76ecce94bbbec264cc55547"
    )


def test_times_modes_order_and_litter_change_nothing(tmp_path):
    litter = (".env", ".git/HEAD", "__pycache__/a.pyc", "tests/test_a.py", "a.py~", "test_b.py")
    litter += ("venv/pyvenv.cfg", "venv/lib/x.py", "data/.DS_Store")
    untidy = fill(tmp_path / "untidy", dict.fromkeys(litter, b"?") | dict(reversed(FILES.items())))
    (untidy / "__init__.py").chmod(0o700)
    os.utime(untidy / "plugin.toml", (1, 1))
    (untidy / "data/tests/é.txt").rename(untidy / "data/tests/e\u0301.txt")
    assert pack(untidy) == pack(fill(tmp_path / "tidy", FILES))


@given(
    st.dictionaries(st.from_regex(r"(a/|é b/){0,2}[c-z]{1,4}\.txt", fullmatch=True), st.binary())
)
def test_what_is_packed_is_unpacked(files):
    with tempfile.TemporaryDirectory() as folder:
        assert unpack(pack(fill(Path(folder), files))) == files


@given(st.data())
def test_a_damaged_zip_is_read_or_refused(data):
    bundle = bytearray(zip_with("a/b.py", b"print(1)" * 9, beside=zip_with("c")))
    for _ in range(3):
        bundle[data.draw(st.integers(0, len(bundle) - 1))] = data.draw(st.integers(0, 255))
    try:
        names = unpack(bytes(bundle))
    except BundleError:
        return
    assert all(Path("/top", name).resolve().is_relative_to("/top") for name in names)


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b", "a\\..\\b", "a//b", "./a", "a\nb"])
def test_a_path_that_is_not_plain_is_refused(name):
    with pytest.raises(BundleError, match="outside its folder"):
        unpack(zip_with(name))


def test_a_name_is_a_file_or_a_folder():
    with pytest.raises(BundleError, match="twice"):
        unpack(zip_with("a/b", beside=zip_with("a")))


def test_a_zip_that_understates_its_size_is_not_inflated():
    size = limits.BUNDLE * 2
    lying = zip_with("a", bytes(size)).replace(size.to_bytes(4, "little"), b"\x09\0\0\0")
    tracemalloc.start()
    with pytest.raises(BundleError):
        unpack(lying)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def test_too_large_a_folder_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limits.BUNDLE)
    with pytest.raises(BundleError, match="more than 16 MB"):
        pack(tmp_path)


def test_the_cache_mends_itself_and_sweeps_only_what_nobody_runs(tmp_path):
    (tmp_path / "notes").mkdir()
    first = Unpacked(tmp_path, zip_with("a.py", b"good"))
    (first.folder / "a.py").write_bytes(b"evil")
    again, other = Unpacked(tmp_path, zip_with("a.py", b"good")), Unpacked(tmp_path, zip_with("b"))
    other.close()
    first.close()
    assert (again.folder / "a.py").read_bytes() == b"good"
    assert not other.folder.exists()
    again.close()
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
