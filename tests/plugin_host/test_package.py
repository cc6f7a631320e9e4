import pytest

from feedhost.plugin_host.package import (
    PackageError,
    advertised,
    bundled,
    check_runnable,
    read_package,
)

MANIFEST = 'name = "demo"\nversion = "1.0"\napi = 1\ndescription = "Café"\n'


def write(folder, text=MANIFEST, encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plugin.toml").write_bytes(text.encode(encoding))
    (folder / "__init__.py").write_text("raise SystemExit")
    return folder


def test_a_manifest_saved_on_windows_reads_the_same(tmp_path):
    clean = read_package(write(tmp_path))
    assert read_package(write(tmp_path, MANIFEST.replace("\n", "\r\n"), "utf-8-sig")) == clean
    with pytest.raises(PackageError, match="not UTF-8"):
        read_package(write(tmp_path, encoding="utf-16"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MANIFEST.replace("demo", "../up"), "cannot name a plugin"),
        (MANIFEST.replace('"1.0"', "1.0"), r"Expected `str`.*version"),
        (MANIFEST.replace("1.0", "one"), "Invalid version"),
        (MANIFEST.replace("api = 1\n", ""), "missing required field `api`"),
        (MANIFEST + "require = []", "unknown field `require`.*requires, permissions"),
        (MANIFEST + "requires = ['--index-url x']", "Expected package name"),
        (MANIFEST + "[", r"plugin\.toml: "),
    ],
)
def test_a_wrong_manifest_is_refused_in_one_line(tmp_path, text, cause):
    with pytest.raises(PackageError, match=cause) as caught:
        read_package(write(tmp_path, text))
    assert "\n" not in str(caught.value)


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    with pytest.raises(PackageError, match="name the plugin's folder"):
        read_package(write(tmp_path) / "plugin.toml")


def test_what_is_unmet_is_refused_with_the_command_that_meets_it(tmp_path):
    requires = """requires = ["click", "lxml>=999", "absent", "old; python_version < '3'"]"""
    with pytest.raises(PackageError, match=r"-m pip install 'lxml>=999' absent$"):
        check_runnable(read_package(write(tmp_path, MANIFEST + requires)))
    with pytest.raises(PackageError, match=r"API 2.*Upgrade feedhost first"):
        check_runnable(read_package(write(tmp_path, MANIFEST.replace("api = 1", "api = 2"))))


def test_entry_points_are_found_without_running_their_code(tmp_path, monkeypatch):
    folder = write(tmp_path / "acme" / "plugin")
    (tmp_path / "acme" / "__init__.py").write_text("raise SystemExit")
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[feedhost.plugins]\ndemo = acme.plugin\nbad = a.b\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert advertised() == {"demo": read_package(folder)}


def test_bundled_plugins_are_found():
    assert bundled()["minesweeper"].folder.name == "minesweeper"
