"""Admin in Chromium: at desk and phone widths, and with two daemons on PostgreSQL."""

from playwright.sync_api import expect

from tests.e2e import test_cluster
from tests.e2e.harness import Blog
from tests.e2e.rooms import BOT, Room
from tests.e2e.test_admin_plugins import CODE, SETTINGS
from tests.e2e.test_web_browser import make_admin
from tests.servers.browser import SCREENS, serious_findings, with_chromium
from tests.servers.irc import Ngircd
from tests.servers.process import wait_for
from tests.updates.publishing import Publisher
from tests.web.site import PASSWORD, Site

cluster = test_cluster.cluster
FITS = "[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= innerWidth)"


class Tour:
    def __init__(self, browser, site, **options):
        self.page = page = browser.new_page(**options)
        self.faults = []
        page.on("pageerror", self._note)
        page.on("console", lambda said: "Security Policy" in said.text and self._note(said.text))
        page.goto(site.link)
        make_admin(page, site)
        page.goto(f"{site.url}/admin")

    def _note(self, fault):
        self.faults.append(fault)

    def audit(self, thorough=False):
        """At both widths. axe is slow, so only the pages that have every part get both themes."""
        for screen, colours in [("desk", "dark"), ("phone", "light")]:
            self.page.set_viewport_size(SCREENS[screen]["viewport"])
            self.page.emulate_media(color_scheme=colours)
            assert self.page.evaluate(FITS)
            if thorough or screen == "phone":
                assert not serious_findings(self.page)
        assert not self.faults

    def go(self, name):
        self.page.locator("main").get_by_role("link", name=name).click()

    def press(self, name, outcome=None):
        self.page.get_by_role("button", name=name, exact=True).click()
        if outcome:
            expect(self.page.locator(".outcome")).to_contain_text(outcome)

    def fill(self, label, text):
        self.page.locator("main").get_by_label(label).fill(text)


@with_chromium
def test_every_page(browser, fh, web, tmp_path):
    blog = Blog(web, title=f"Town news {'x' * 70}", posts=["Bridge opens", "Market moves"])
    site, publisher = Site(fh), Publisher(tmp_path, web)
    publisher.publish(CODE, f'permissions = ["network"]\n{SETTINGS}')
    fh.configure(updates=publisher.settings, plugins={"echo": {"token": "a secret"}})
    with Ngircd() as irc:
        room = Room(fh, irc, "n" * 45)
        site.start().daemon.wait_for_log("joined")
        tour = Tour(browser, site)
        page = tour.page
        tour.audit()

        tour.go(room.full_name)
        tour.fill("Address of a site", blog.url)
        page.get_by_role("button", name="Subscribe").dblclick()
        expect(page.locator(".outcome")).to_contain_text("town-news")
        tour.press("Pause", "paused")
        tour.audit(thorough=True)

        tour.go("town-news")
        tour.fill("Template", "$red$title $yellow$author$cyan$date$white!")
        tour.fill("Filter", "bridge")
        expect(page.locator("#preview .dropped .ink-red").first).to_have_text("Market moves")
        tour.audit(thorough=True)
        tour.fill("Filter", "(bridge")
        expect(page.locator("#preview").get_by_role("alert")).to_be_visible()
        tour.fill("Filter", "market")
        page.keyboard.press("Enter")
        expect(page.locator(".outcome")).to_have_text("Saved.")

        tour.go("Plugins")
        tour.go("Add")
        tour.audit()
        tour.go("echo")
        tour.press("Install")
        tour.audit()
        tour.fill("Your password", PASSWORD)
        tour.press("Install", "Installed echo 1")
        tour.audit(thorough=True)
        tour.go("Plugins")
        tour.audit()

        tour.go("Accounts")
        tour.fill("Name", "bob")
        tour.press("Invite")
        link = page.locator("#link").inner_text()
        tour.audit()
        tour.go("Done")
        tour.audit()
        tour.go("bob")
        tour.audit()
        page.goto(link)
        tour.audit()


@with_chromium
def test_without_javascript_on_the_daemon_that_is_not_in_chat(browser, cluster, web, tmp_path):
    blog, publisher = Blog(web), Publisher(tmp_path, web)
    publisher.publish(CODE, SETTINGS)
    speaker, site = cluster.node(), Site(cluster.node(chat=False))
    for node in cluster.nodes:
        node.configure(
            updates=publisher.settings, fetch={"allow_private": ["127.0.0.1/32"], "interval": "1s"}
        )
    speaker.start().wait_for_log("joined")
    tour, alice = Tour(browser, site.start(), java_script_enabled=False), cluster.alice
    page = tour.page
    expect(page.get_by_role("heading", name="2 daemons")).to_be_visible()

    tour.fill("Room", "#more")
    alice.join("#more")
    tour.press("Join", "Joining net/#more")
    alice.wait_to_see("#more", BOT)
    tour.fill("Address of a site", blog.url)
    tour.press("Subscribe", "Subscribed")
    tour.press("Pause", "paused")
    tour.go("town-news")
    tour.fill("Template", "New: $title")
    tour.press("Preview")
    expect(page.locator("#preview li")).to_have_text("New: First post")
    tour.press("Save", "Saved")
    blog.publish("Second post")
    tour.go("Rooms")
    wait_for(lambda: page.reload() and page.get_by_text("1 waiting").count(), "a line to be held")
    assert not alice.texts("#more")
    tour.go("net/#more")
    tour.press("Resume", "Resumed")
    alice.wait_to_hear("New: Second post")

    page.goto(f"{site.url}/admin/plugins/echo")
    page.get_by_label("token", exact=True).fill("sesame")
    tour.press("Save token", "Set token")
    tour.press("Install")
    tour.fill("Your password", PASSWORD)
    tour.press("Install", "Installed echo 1")
    alice.say("#news", "!show token")
    alice.wait_to_hear("'sesame'")
