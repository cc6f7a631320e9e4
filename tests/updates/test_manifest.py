from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.problems import FeedhostError
from feedhost.updates import manifest
from feedhost.updates.manifest import Release

ROOT = Path(__file__).parents[2]
TEXT = st.text(st.characters(exclude_categories=("C",)) | st.sampled_from("<&\r\n"), min_size=1)


def release(description="Echoes", changes=None):
    return Release("echo", "1.0", range(1, 3), description, changes, "bundles/e.zip", 9, "a" * 64)


def test_the_repository_manifest_is_not_stale():
    wanted = manifest.of_folder(ROOT / "plugins").decode()
    assert (ROOT / manifest.FILE).read_text("utf-8") == wanted, "run `make manifest`"


@given(TEXT, st.none() | TEXT)
def test_any_text_comes_back_as_it_was_written(description, changes):
    written = [release(description, changes)]
    assert manifest.read(manifest.write(written)) == written


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (b'name="echo"', b'name="../echo"'),
        (b'version="1.0"', b'version="one"'),
        (b"bundles/e.zip", b"bundles/../../e.zip"),
        (b"bundles/e.zip", b"https://example.org/e.zip"),
        (b'size="9"', b'size="-9"'),
        (b"aaaa", b"A"),
        (b'format="1"', b'format="2"'),
        (b"<api ", b"<ipa "),
        (b"</update-manifest>", b""),
        (b"<update-manifest", b'<!DOCTYPE x [<!ENTITY a "b">]><update-manifest'),
    ],
)
def test_what_breaks_the_schema_is_refused(good, bad):
    with pytest.raises(FeedhostError, match="is not valid"):
        manifest.read(manifest.write([release()]).replace(good, bad))
