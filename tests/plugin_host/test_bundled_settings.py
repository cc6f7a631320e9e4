import re
import tomllib

import pytest

from feedhost.plugin_host.package import bundled
from feedhost.sdk.settings import mistakes


@pytest.mark.parametrize("package", bundled().values(), ids=lambda package: package.name)
def test_each_declares_the_settings_that_its_readme_shows(package):
    assert package.settings is not None
    readme = (package.folder / "README.md").read_text("utf-8")
    for example in map(tomllib.loads, re.findall(r"```toml\n(.*?)```", readme, re.S)):
        assert mistakes(package.settings, example.get("plugins", {}).get(package.name, {})) == []
