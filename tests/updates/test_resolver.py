"""pip and the resolver, on wheels in a local folder."""

import subprocess
import tarfile

import pytest
from msgspec.structs import replace

from feedhost.plugin_host.package import check_runnable, read_package
from feedhost.problems import FeedhostError
from feedhost.updates import limits
from feedhost.updates.platforms import HERE, Target, check_names
from feedhost.updates.resolver import Resolver
from feedhost.updates.resolving import for_this_machine, local_libraries
from tests.servers.web import WebServer
from tests.updates.publishing import write_plugin

INTEL = Target("manylinux_2_34_x86_64", "3.11")
ARM = Target("manylinux_2_34_aarch64", "3.14")
MAC = Target("macosx_14_0_arm64", "3.12")


@pytest.fixture
def resolve(tmp_path):
    def files(requires, *targets):
        resolver = Resolver(requires, tmp_path)
        return [[wheel.file for wheel in resolver.resolve(target)] for target in targets]

    return files


@pytest.fixture
def pip_runs(monkeypatch):
    runs, run = [], subprocess.run

    def counted(command, **options):
        runs.extend([command] * ("pip" in command))
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", counted)
    return runs


def names(files):
    return [" ".join(file.split("-")[0] for file in each) for each in files]


def test_markers_are_judged_by_the_target_and_not_by_this_machine(wheelhouse, resolve):
    wheelhouse.add(
        *("top", 1),
        "backport; python_version < '3.12'",
        "intel; platform_machine == 'x86_64'",
        "mac; sys_platform == 'darwin'",
        "fast; extra == 'speed' and python_version >= '3.14'",
        "absent; extra == 'docs'",
    )
    wheelhouse.add("backport", 1, python="<3.12")
    wheelhouse.add("intel", 1, tag="py3-none-manylinux1_x86_64")
    wheelhouse.add("mac", 1, tag="cp310-abi3-macosx_11_0_universal2")
    wheelhouse.add("fast", 1, python=">=3.14")
    found = resolve(["Top[Speed]", "absent; os_name == 'nt'", "feedhost>=0.1"], INTEL, ARM, MAC)
    assert names(found) == ["backport intel top", "fast top", "mac top"]


def test_the_most_portable_wheel_that_the_platform_can_load_is_taken(wheelhouse, resolve):
    wheelhouse.add("lib", 2, tag="cp311-cp311-manylinux_2_39_x86_64")
    wheelhouse.add("lib", 1, tag="cp311-cp311-manylinux_2_34_x86_64")
    intel = wheelhouse.add("lib", 1, tag="cp311-cp311-manylinux_2_24_x86_64")
    arm = wheelhouse.add("lib", 1, tag="cp39-abi3-manylinux2014_aarch64")
    assert resolve(["lib"], INTEL, ARM) == [[intel.name], [arm.name]]


def test_pure_wheels_are_asked_for_once(wheelhouse, resolve, pip_runs):
    wheelhouse.add("one", 1)
    wheelhouse.add("two", 1, "one")
    assert names(resolve(["one", "two"], INTEL, ARM, MAC)) == ["one two"] * 3
    assert len(pip_runs) == 1


def test_an_older_version_is_taken_to_settle_a_conflict(wheelhouse, resolve):
    wheelhouse.add("base", 1, "top")  # a circle
    wheelhouse.add("base", 2)
    wheelhouse.add("top", 1, "base<2")
    wheelhouse.add("top", 2, "base>=2")
    assert resolve(["top", "base<2"], INTEL) == [
        ["base-1-py3-none-any.whl", "top-1-py3-none-any.whl"]
    ]
    with pytest.raises(FeedhostError, match=r"meet base<2 and base>=2 \(for top 2\) at once"):
        resolve(["top==2", "base<2"], INTEL)


def test_nothing_is_built_and_the_library_without_a_wheel_is_named(wheelhouse, resolve, tmp_path):
    (setup := tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'built')!r}, 'w')")
    with tarfile.open(source := wheelhouse.folder / "native-1.tar.gz", "w:gz") as archive:
        archive.add(setup, "native-1/setup.py")
    wheelhouse.add("top", 1, "native")
    wheelhouse.add("linked", 1, f"native @ {source.as_uri()}")
    with pytest.raises(FeedhostError, match=rf"no wheel of native \(for top 1\) for {ARM}"):
        resolve(["top"], ARM)
    with pytest.raises(FeedhostError, match="native is required by URL"):
        resolve(["linked"], HERE)
    assert not (tmp_path / "built").exists()


def test_an_index_that_is_down_is_not_taken_for_a_missing_wheel(wheelhouse, resolve, monkeypatch):
    with WebServer() as index:
        monkeypatch.setenv("PIP_INDEX_URL", index.url("/simple/"))
        index.fallback = lambda visit: (b"", 503)
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_RETRIES", "0")
        with pytest.raises(FeedhostError, match=r"pip could not download lib: .*503"):
            resolve(["lib"], INTEL)


def test_this_machine_asks_pip_once_a_day(wheelhouse, tmp_path, pip_runs, monkeypatch):
    wheelhouse.add("lib", 1)
    package = read_package(write_plugin(tmp_path / "echo", 1, toml='requires = ["lib"]'))
    first = for_this_machine(package, tmp_path / "cache")
    wheelhouse.add("lib", 2)
    assert for_this_machine(package, tmp_path / "cache") == first
    assert len(pip_runs) == 1
    monkeypatch.setattr(limits, "RESOLVED", 0)
    assert [wheel.version for wheel in for_this_machine(package, tmp_path / "cache")] == ["2"]
    assert not any(path.exists() for path in first.values())


def test_requires_is_judged_by_a_plugin_s_own_libraries_alone(wheelhouse, tmp_path):
    wheelhouse.add("click", "0.1")
    toml = 'requires = ["click==0.1", "feedhost"]'
    package = read_package(write_plugin(tmp_path / "echo", 1, toml=toml))
    with pytest.raises(FeedhostError, match=r"pip install click==0\.1"):
        check_runnable(package)
    libraries = local_libraries(package, tmp_path / "cache")
    check_runnable(package := replace(package, libraries=libraries.folders))
    with pytest.raises(FeedhostError, match="needs lxml, which its libraries lack"):
        check_runnable(replace(package, requires=("lxml",)))
    libraries.close()


@pytest.mark.parametrize("name", ["linux", "win_amd64", "manylinux_2_34_arm64", "--no-index"])
def test_a_platform_that_no_wheel_could_name_is_refused(name):
    with pytest.raises(FeedhostError, match="such as manylinux_2_28_x86_64"):
        check_names([name], [])
