"""Choosing a set of wheels, and unpacking it."""

import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.problems import FeedhostError
from feedhost.updates import limits
from feedhost.updates.details import Details
from feedhost.updates.libraries import Libraries
from feedhost.updates.manifest import Release
from feedhost.updates.platforms import HERE, Target
from feedhost.updates.wheels import Wheel, WheelSet, best_set, pieces_of, wheel_at
from tests.updates.publishing import zip_with


def unpack(cache, *paths, reads=None):
    found = {wheel_at(path): path for path in paths}

    def read(wheel):
        if reads is not None:
            reads.append(wheel.name)
        return pieces_of(found[wheel])

    return Libraries(cache, found, read)


def set_of(platform, python, tag="py3-none-any"):
    return WheelSet(Target(platform, python), (Wheel(f"lib-1-{tag}.whl", 1, "a" * 64),))


def test_wheels_share_a_folder_that_is_compiled_and_read_once(wheelhouse, tmp_path):
    one = wheelhouse.add("one", 1, files={"one-1.data/platlib/space/a.py": ""})
    two = wheelhouse.add("two", 1, files={"space/b.py": "print 'too old to compile'"})
    reads = []
    with ThreadPoolExecutor() as pool:
        all_three = list(pool.map(lambda _: unpack(tmp_path / "c", one, two, reads=reads), "abc"))
    ((folder,),) = {each.folders for each in all_three}
    assert reads == ["one", "two"]
    assert sorted(path.name for path in folder.glob("space/*.py")) == ["a.py", "b.py"]
    assert list(folder.glob("one/__pycache__/*.pyc"))
    for each in all_three:
        assert folder.exists()
        each.close()
    assert not list((tmp_path / "c").iterdir())


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("")])
def test_a_damaged_folder_is_unpacked_again(wheelhouse, tmp_path, harm):
    wheel = wheelhouse.add("lib", 1)
    first = unpack(tmp_path / "c", wheel)
    harm(module := first.folders[0] / "lib/__init__.py")
    second = unpack(tmp_path / "c", wheel)
    assert "VERSION" in module.read_text()
    first.close()
    second.close()


def test_stored_bytes_that_have_changed_are_refused(wheelhouse, tmp_path):
    wheel = wheel_at(path := wheelhouse.add("lib", 1))
    with pytest.raises(FeedhostError, match="does not match its signed hash"):
        Libraries(tmp_path / "c", [wheel], lambda _: [path.read_bytes().replace(b"TAG", b"GAT")])


@pytest.mark.parametrize(
    ("name", "content", "mode", "message"),
    [
        ("../../../out.py", b"", 0o100644, "outside its folder"),
        ("lib-1.data/scripts/../../../../out.py", b"", 0o100644, "outside its folder"),
        ("lib-1.data", b"", 0o100644, "outside its folder"),
        ("lib-1.data/elsewhere/a", b"", 0o100644, "valid .data subdirectory"),
        ("lib/link", b"..", 0o120777, "a link"),
        ("lib/zeros", bytes(2**20), 0o100644, "at most 1 MB"),
        ("other-1.dist-info/METADATA", b"", 0o100644, "exactly one .dist-info"),
        ("lib-1.dist-info/entry_points.txt", b"junk", 0o100644, "no section headers"),
        (
            "lib-1.dist-info/entry_points.txt",
            b"[console_scripts]\n../../../../out.py = a:b",
            0o100644,
            "outside",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_harmful_wheel_is_refused(
    wheelhouse, tmp_path, monkeypatch, name, content, mode, message
):
    monkeypatch.setattr(limits, "LIBRARIES", 2**20)
    path = wheelhouse.add("lib", 1)
    path.write_bytes(zip_with(name, content, mode, beside=path.read_bytes()))
    with pytest.raises(FeedhostError, match=f"{path.name} cannot be used: .*{message}"):
        unpack(tmp_path / "deep/er/c", path)
    assert not list(tmp_path.rglob("out.py"))


def test_what_is_no_wheel_is_refused(tmp_path):
    (path := tmp_path / "lib-1-py3-none-any.whl").write_text("<html>")
    with pytest.raises(FeedhostError, match="not a zip"):
        unpack(tmp_path / "c", path)
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(FeedhostError, match="dist-info"):
        unpack(tmp_path / "c", path)


SETS = [
    set_of(f"manylinux_2_34_{machine}", python, tag)
    for machine in ("x86_64", "aarch64")
    for python, tag in (
        ("3.11", "py3-none-any"),
        ("3.12", f"cp312-cp312-manylinux_2_28_{machine}"),
        ("3.13", "py3-none-any"),
    )
]


@given(st.permutations(SETS), st.sampled_from(SETS))
def test_a_machine_gets_the_set_that_was_made_for_it(sets, wanted):
    newer_system = wanted.target.platform.replace("2_34", "2_41")
    assert best_set(sets, Target(newer_system, wanted.target.python)) == wanted


@pytest.mark.parametrize(
    ("platform", "python", "chosen"),
    [
        ("manylinux_2_17_x86_64", "3.12", 0),
        ("musllinux_1_2_aarch64", "3.12", 3),
        ("manylinux_2_34_aarch64", "3.16", 5),
    ],
)
def test_another_machine_gets_a_set_that_it_can_load(platform, python, chosen):
    assert best_set(SETS, Target(platform, python)) == SETS[chosen]


def test_a_machine_that_no_set_fits_is_told_what_there_is():
    details = Details(libraries=(set_of("musllinux_1_2_s390x", "3.11", "py3-none-linux_s390x"),))
    release = Release("echo", "1", range(1, 2), "", None, "", 0, "", details)
    message = f"echo 1 has no libraries for {HERE}, only for Python 3.11 on musllinux_1_2_s390x"
    with pytest.raises(FeedhostError, match=message):
        release.wheels_here()
