"""Adding, changing, sorting and watching over one's feeds, in Chromium at desk and phone widths."""

import base64
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.e2e.harness import Blog
from tests.e2e.test_web_browser import make_admin
from tests.servers.browser import SCREENS, serious_findings, with_chromium
from tests.web.site import Site

SECRET = "open/sesame@1"


class Tending:
    def __init__(self, page, site, web):
        self.page, self.site, self.web = page, site, web
        self.main = page.locator("main")

    def go(self, path):
        self.page.goto(self.site.url + path)

    def fill(self, label, text):
        self.main.get_by_label(label).first.fill(text)

    def press(self, name, notice=None):
        self.page.get_by_role("button", name=name, exact=True).click()
        if notice:
            expect(self.page.locator(".toast")).to_contain_text(notice)

    def audit(self):
        """At both widths. It also finds the password nowhere in the page."""
        assert "sesame" not in self.page.content()
        for options in SCREENS.values():
            self.page.set_viewport_size(options["viewport"])
            assert not serious_findings(self.page)
            assert self.page.evaluate(
                "[...document.querySelectorAll('html, main, .card')]"
                ".every(e => e.scrollWidth <= innerWidth)"
            )

    def expect_folders(self, *names):
        headings = self.main.locator("section.card h2")
        expect(headings).to_have_text(list(names))

    def protect(self, path, body):
        login = base64.b64encode(f"me:{SECRET}".encode()).decode()

        def answer(visit):
            return body() if visit.headers["Authorization"] == f"Basic {login}" else ("", 401)

        self.web.handle(path, answer)


def add_a_protected_site(t, club):
    links = "".join(
        f'<link rel="alternate" type="application/rss+xml" title="{name}" href="/{name}.xml">'
        for name in ("club", "minutes")
    )
    t.protect("/site", lambda: (f"<html><head>{links}</head></html>", 200))
    t.protect("/club.xml", club.xml)
    t.go("/add")
    t.fill("Address of a site", t.web.url("/site"))
    t.press("Find feed")
    expect(t.main.get_by_role("alert")).to_contain_text("needs a user name and a password")
    t.audit()
    t.fill("User name", "me")
    t.fill("Password", SECRET)
    t.press("Find it with these")
    t.press("Preview club")
    expect(t.main).to_contain_text("Sponsored soap")
    assert "sesame" not in t.page.content()
    t.press("Follow", "You now follow Club")
    return t.page.url.rpartition("/")[2]


def change_its_title_filter_and_address(t, club, feed):
    unread = t.page.locator(f"#nav [data-count='{feed}']")
    t.go(f"/feed/{feed}/edit")
    t.fill("Show only items", "(unclosed")
    t.press("Save title and filter")
    expect(t.main.get_by_role("alert")).to_be_visible()
    t.fill("Title", "My club")
    t.fill("Show only items", "-title:/^Spons/")
    t.press("Save title and filter", "1 of its last 2")
    expect(unread).to_have_text("1")

    club.posts += [{**club.posts[0], "number": 3, "title": "Sponsored tea", "text": "Tea."}]
    club.posts += [{**club.posts[0], "number": 4, "title": "Summer fair", "text": "Fair."}]
    t.protect("/new.xml", club.xml)
    t.fill("Password", "sesame, but wrong")
    t.press("Try and change")
    expect(t.main.get_by_role("alert")).to_contain_text("401")
    t.audit()
    t.fill("New address", t.web.url("/new.xml"))
    t.press("Try and change", "2 new items")
    expect(unread).to_have_text("2")
    t.go(f"/feed/{feed}")
    expect(t.main.locator("ol.items strong")).to_have_text(
        ["Unread: Summer fair", "Unread: Annual meeting"]
    )
    t.press("Mark all as read", "Marked 2 items as read")
    t.press("Undo", "Marked 2 items as unread")
    t.go(f"/feed/{feed}/edit")
    t.fill("Show only items", "title:absent")
    t.press("Save title and filter", "Saved")
    t.main.get_by_role("link", name="Read", exact=True).click()
    t.main.get_by_role("link", name="Change the filter").click()
    t.fill("Show only items", "")
    t.press("Save title and filter", "Saved")
    expect(unread).to_have_text("4")


def sort_into_folders_and_undo(t):
    t.go("/subscriptions")
    t.main.get_by_label("Choose all").check()
    t.fill("Folder to move", "Local")
    t.press("Move", "Moved 2 feeds to Local")
    t.fill("New name", "Near")
    t.press("Rename", "Renamed Local to Near")
    t.audit()
    t.expect_folders("Near")

    t.main.get_by_label("Choose all").check()
    t.main.get_by_label("Choose My club").press("Enter")
    expect(t.main.get_by_role("alert")).to_contain_text("press Move or Unsubscribe")
    t.expect_folders("Near")
    t.press("Move", "Moved 2 feeds out of any folder")
    t.expect_folders("All feeds")
    t.press("Undo", "Undone")
    t.expect_folders("Near")

    t.main.get_by_label("Choose all").check()
    t.press("Unsubscribe", "within 30 days")
    t.press("Undo", "Undone")
    t.main.get_by_label("Choose My club").check()
    t.press("Unsubscribe", "You no longer follow My club")
    t.go("/add")
    t.press("Follow My club again", "You follow My club again")
    t.go("/subscriptions")
    t.expect_folders("Near")


def find_the_silent_and_retry_the_failing(t, fh, town):
    names = t.main.locator("tbody a")
    t.go("/health")
    expect(names).to_have_text(["Town news", "My club"])
    t.main.get_by_role("link", name="Last item").click()
    expect(names).to_have_text(["My club", "Town news"])
    t.web.serve(town.path, status=500)
    fh("refresh", "town-news")
    with closing(sqlite3.connect(fh.home / "feedhost.db", timeout=30)) as db, db:
        db.execute("UPDATE feeds SET fetched_at = fetched_at - 100")
    town.save()
    t.go("/health")
    t.audit()
    t.press("Retry failing feeds", "it works")
    expect(t.main).to_contain_text("none failing")


@with_chromium
def test_tending_feeds(browser, fh, web):
    town = Blog(web)
    club = Blog(web, "/club.xml", "Club", ["Annual meeting", "Sponsored soap"])
    site = Site(fh)
    fh("add", town.url)
    fh("mix", "add", "local", town.url, "--public")
    page = browser.new_page()
    page.on("dialog", lambda question: question.accept())
    page.goto(site.start().link)
    make_admin(page, site)
    t = Tending(page, site, web)
    feed = add_a_protected_site(t, club)
    change_its_title_filter_and_address(t, club, feed)
    sort_into_folders_and_undo(t)
    find_the_silent_and_retry_the_failing(t, fh, town)
    t.go("/mix/local/")
    expect(page).to_have_url(f"{site.url}/mix/local")
    expect(page.locator("body")).to_contain_text("First post")
