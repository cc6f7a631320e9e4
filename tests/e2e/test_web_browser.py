"""The reader in Chromium, at desk and phone widths."""

from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from feedhost.web.listing import PAGE
from tests.e2e.harness import Blog
from tests.servers.browser import SCREENS, serious_findings, with_chromium
from tests.web.site import PASSWORD, TITLES, Site

expect.set_options(timeout=30_000)


def make_admin(page, site):
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Make account").click()
    page.wait_for_url(f"{site.url}/")


@pytest.mark.parametrize(("screen", "colours"), [("desk", "light"), ("phone", "dark")])
@with_chromium
def test_from_first_login_to_a_mix(browser, fh, web, screen, colours):
    blog = Blog(web, title=f"Town news {'x' * 70}", posts=["Bridge opens", "Market moves"])
    blog.publish(
        "Lamps lit", text="New lamps on the <b>bridge</b>.", link=web.serve("/lamps", "Lamps")
    )
    home = web.serve(
        "/", f'<html><link rel="alternate" type="application/rss+xml" href="{blog.url}">'
    )
    site = Site(fh).start()
    page = browser.new_page(color_scheme=colours, **SCREENS[screen])
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console", lambda message: "Security Policy" in message.text and faults.append(message.text)
    )

    def audit():
        assert not serious_findings(page)
        assert page.evaluate(
            "[...document.querySelectorAll('html, main, .pane')]"
            ".every(e => e.scrollWidth <= innerWidth)"
        )

    def go(name):
        if screen == "phone":
            page.get_by_role("link", name="Menu", exact=True).click()
        page.locator("#nav").get_by_role("link", name=name).click()

    page.goto(site.link)
    audit()
    make_admin(page, site)

    page.get_by_role("link", name="Add your first feed").click()
    bookmarklet = unquote(page.locator("#bookmarklet").get_attribute("href"))
    page.goto(home)
    page.evaluate(bookmarklet.removeprefix("javascript:"))
    page.get_by_role("button", name="Find feed").click()
    expect(page.get_by_role("heading", name="Town news")).to_be_visible()
    audit()
    page.get_by_label("Folder").fill("Home")
    page.get_by_role("button", name="Follow").click()
    page.wait_for_url("**/feed/1")
    audit()

    heading, counts = (
        page.locator(".opened h2"),
        page.locator("[data-count]:not([data-count=flagged])"),
    )
    for key, title in [("j", "Lamps lit"), ("j", "Market moves"), ("k", "Lamps lit")]:
        page.keyboard.press(key)
        expect(heading).to_have_text(title)
    expect(counts).to_have_text(["1"] * 4)
    audit()
    with page.expect_popup() as popup:
        page.keyboard.press("v")
    popup.value.wait_for_url("**/lamps")
    assert [seen.headers["Referer"] for seen in web.requests if seen.path == "/lamps"] == [None]
    popup.value.close()
    page.keyboard.press("s")
    page.keyboard.press("m")
    expect(counts).to_have_text(["2"] * 4)
    page.keyboard.press("o")
    expect(heading).to_be_hidden()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next item")
    page.keyboard.press("Escape")
    page.keyboard.type("gf")
    page.wait_for_url("**/flagged")
    expect(page.locator(".item[data-unread] strong")).to_contain_text(["Lamps lit"])

    page.keyboard.press("/")
    page.keyboard.type("bridge\n")
    expect(page.locator("mark")).to_have_text(["Bridge", "bridge"])
    audit()

    go("Mixes")
    page.get_by_role("link", name="New mix").click()
    page.get_by_label("Title").fill("Planet Town")
    page.get_by_label("Name").fill("our town")
    page.get_by_label("Public").check()
    page.get_by_label("Town news").check()
    page.get_by_role("button", name="Make mix").click()
    expect(page.get_by_role("alert")).to_contain_text("such as planet-python")
    audit()
    page.get_by_label("Name").fill("town")
    page.get_by_role("button", name="Make mix").click()
    page.get_by_role("link", name="Planet Town", exact=True).click()
    expect(page.locator("article h2")).to_have_text(["Lamps lit", "Market moves", "Bridge opens"])
    audit()

    for path in ("river", "subscriptions", "health", "admin", "settings"):
        page.goto(f"{site.url}/{path}")
        audit()
    with page.expect_response("**/settings"):
        page.get_by_label("Larger").check()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-size", "larger")
    assert not faults


@with_chromium
def test_keys_read_on_past_the_first_page(browser, fh, web):
    fh("add", Blog(web, posts=[f"Post {n}" for n in range(PAGE + 2)]).url)
    site = Site(fh).start()
    page = browser.new_page(**SCREENS["desk"])
    page.goto(site.link)
    make_admin(page, site)
    for _ in range(PAGE + 1):
        page.keyboard.press("j")
    expect(page.locator(".opened h2")).to_have_text("Post 1")
    page.keyboard.type("gr")
    page.wait_for_url("**/river")
    assert site.visitor().log_in("ada", PASSWORD).find(TITLES) == ["Post 0"]


@with_chromium
def test_reading_without_javascript(browser, fh, blog):
    blog.publish("Second post")
    fh("add", blog.url)
    site = Site(fh).start()
    page = browser.new_page(java_script_enabled=False, **SCREENS["phone"])
    page.goto(site.link)
    make_admin(page, site)
    page.get_by_text("Second post").click()
    page.get_by_role("link", name="Next item").click()
    page.get_by_role("button", name="Flag").click()
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_text("All caught up")).to_be_visible()
    page.get_by_role("link", name="Menu", exact=True).click()
    page.get_by_role("link", name="Flagged").click()
    expect(page.locator(".item strong")).to_contain_text(["First post"])
