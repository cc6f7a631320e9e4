"""A published site's index.html, in Chromium."""

import re

from tests.servers.browser import SCREENS, serious_findings, with_chromium
from tests.updates.publishing import write_plugin
from tests.updates.wheelhouse import Wheelhouse

README = """\
# echo

### Use <script>window.ran = 1</script>

<img src="/seen" onerror="window.ran = 1"> ![a picture](PICTURE) {{ 7 * 7 }}
[run](javascript:window.ran=1) [near](other.md) [far](https://example.org/)

| Command | Does |
| --- | --: |
| `!echo LONG` | **Echoes** |
"""
TOML = """\
changes = "</dd><b>bold</b>"
requires = ["lib"]
permissions = ["network"]
[settings.step]
type = "integer"
help = "<i>How far</i>"
"""


@with_chromium
def test_the_page_shows_the_plugins_and_the_command_and_runs_no_author_s_text(
    browser, fh, web, tmp_path
):
    wheelhouse = Wheelhouse(tmp_path / "wheels")
    wheelhouse.add("lib", "1.5")
    fh.environment |= wheelhouse.environment
    site, keys = tmp_path / "site", ("--keys", tmp_path / "keys")
    (command,) = re.findall(r"feedhost plugin trust .*", fh("publish", "init", site, *keys))
    plugin = write_plugin(tmp_path / "echo", 1, toml=TOML)
    readme = README.replace("PICTURE", web.url("/seen")).replace("LONG", "x" * 200)
    (plugin / "README.md").write_text(readme)
    fh("publish", "add", site, plugin, *keys, "--platform", "musllinux_1_2_x86_64")
    html = (site / "index.html").read_bytes()
    url = web.serve("/plugins/", html, headers={"Content-Type": "text/html"})

    for screen, colours in (("desk", "light"), ("phone", "dark")):
        page = browser.new_page(color_scheme=colours, **SCREENS[screen])
        faults = []
        page.on("console", faults.append)
        page.goto(url)
        page.get_by_text("Settings of echo").click()
        assert not faults
        text = page.inner_text("main")
        for shown in (
            command.replace("URL", url),
            *("network", "lib 1.5", "musllinux_1_2_x86_64", "</dd><b>bold</b>"),
            *("<i>How far</i> (integer, required)", "<script>", "{{ 7 * 7 }}"),
        ):
            assert shown in text
        assert page.locator(".readme td strong").inner_text() == "Echoes"
        links = page.eval_on_selector_all(".readme [href]", "all => all.map(a => a.href)")
        assert links == [web.url("/seen"), "https://example.org/"]
        assert page.evaluate("!window.ran && document.documentElement.scrollWidth <= innerWidth")
        assert not serious_findings(page)
    assert not web.hits("/seen")

    fh("publish", "add", site, plugin, *keys, "--url", "https://example.org/p")
    assert command.replace("URL", "https://example.org/p/") in (site / "index.html").read_text()
