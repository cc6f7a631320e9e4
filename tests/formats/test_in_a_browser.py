"""Pictures, footnotes and days, with several items on one page."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.e2e.conftest import fh, web  # noqa: F401
from tests.e2e.test_web_browser import make_admin
from tests.servers.browser import SCREENS, serious_findings, with_chromium
from tests.web.site import Site

PICTURE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="90">'
    '<rect width="300" height="90" fill="teal"/></svg>'
)


def item(name):
    text = (Path(__file__).parent / "cases" / f"{name}.xml").read_text()
    return re.search("<item>.*</item>", text, re.S)[0]


@with_chromium
def test_in_the_pane_the_river_and_a_planet(browser, fh, web):  # noqa: F811
    note = item("footnotes").replace("&lt;ol", "&lt;p>Filler&lt;/p>" * 40 + "&lt;ol")
    names = ("several-pictures", "lazy-data-srcset", "several-authors", "date-only")
    items = "".join([note, note.replace("oot", "ooot"), *map(item, names)])
    items = items.replace("https://example.org/", web.url("/"))
    web.fallback = lambda visit: (PICTURE, 200, {"Content-Type": "image/svg+xml"})
    fh("add", web.serve("/feed", f"<rss><channel><title>Harbour</title>{items}</channel></rss>"))
    site = Site(fh).start()
    page = browser.new_page(timezone_id="America/New_York", **SCREENS["desk"])
    page.goto(site.link)
    make_admin(page, site)

    def follow_footnote(story):
        story.get_by_role("link", name="1", exact=True).click()
        expect(story.locator("li:target")).to_be_in_viewport()
        story.get_by_role("link", name="back", exact=True).click()
        expect(story.locator("sup:target")).to_be_in_viewport()

    def check_page():
        for title in ("Footnote", "Foootnote"):
            follow_footnote(page.locator("article", has_text=title))
        for words in ("alt of one", "alt of two", "alt of three", "map"):
            picture = page.get_by_alt_text(words)
            picture.scroll_into_view_if_needed()
            page.wait_for_function("image => image.naturalWidth", arg=picture.element_handle())
        expect(page.locator("article", has_text="Date only").locator("time")).to_have_text(
            "10 Sep 2026"
        )
        expect(page.get_by_text("Ada Quill, Bo Marlin")).to_be_visible()
        assert not serious_findings(page)

    page.goto(f"{site.url}/river")
    check_page()

    page.goto(f"{site.url}/mixes")
    page.get_by_role("link", name="New mix").click()
    page.get_by_label("Title").fill("Planet")
    page.get_by_label("Name").fill("planet")
    page.get_by_label("Harbour", exact=True).check()
    page.get_by_role("button", name="Make mix").click()
    page.get_by_role("link", name="Planet", exact=True).click()
    check_page()

    page.goto(f"{site.url}/search?q=author:marlin")
    expect(page.locator(".items strong")).to_contain_text(["Tidal sums"])
    page.goto(f"{site.url}/all")
    page.get_by_role("link", name="Footnote").click()
    follow_footnote(page.locator(".opened"))
