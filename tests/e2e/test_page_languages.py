"""The pages in another language: all of their words, and who gets which."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from feedhost.web.application import ROUTES
from tests.pseudo_locale import disguised
from tests.servers.browser import SCREENS, with_chromium
from tests.servers.process import wait_for
from tests.web import touring, unmarked
from tests.web.forms import press
from tests.web.site import Site

# These end what other pages need, so they are pressed last, in this order.
LAST = ("rollback", "unsubscribe", "remove", "bar", "demote", "/password", "/logout")


@pytest.fixture
def fh(pseudo, fh):
    return fh


def addresses_of(route):
    """One for each of the words that it takes."""
    choice = re.search(r"<any\((.*?)\):\w+>", route.path)
    words = choice[1].split(", ") if choice else [""]
    paths = [route.path.replace(choice[0], word) if choice else route.path for word in words]
    return [re.sub(r"<.*?>", "1", path) for path in paths]


class Tour:
    def __init__(self, visitor, language, **typed):
        self.visitor, self.language, self.typed = visitor, language, typed
        self.seen, self.missed, self.to_get, self.to_post = set(), {}, [], []

    def is_new(self, *kind):
        return kind not in self.seen and not self.seen.add(kind)

    def look(self, where, page):
        assert page.status < 500, where
        if not (page.body and page.headers["Content-Type"].startswith("text/html")):
            return
        assert page.find("/html/@lang") in ([], [self.language]), where
        for text in unmarked.in_page(touring.NAMES.sub("", page.text)):
            self.missed.setdefault(text, where)
        self.to_get += touring.links(page)
        for action, empty, filled in touring.buttons(page, **self.typed):
            wish = empty.get("do", "")
            if self.is_new(touring.kind_of(action), wish, "confirmed" in empty, *sorted(empty)):
                rank = max((n for n, each in enumerate(LAST) if each in (wish, action)), default=-1)
                self.to_post.append((rank, action, [empty] * (empty != filled) + [filled]))

    def run(self):
        while self.to_get or self.to_post:
            if self.to_get:
                if self.is_new(touring.kind_of(address := self.to_get.pop())):
                    self.look(address, self.visitor.get(address))
                continue
            self.to_post.sort(key=lambda each: each[0])
            _, action, forms = self.to_post.pop(0)
            for fields in forms:
                self.look(f"{action} {fields.get('do')}", self.visitor.post(action, **fields))


def test_no_page_has_a_word_of_english(fh, web, tmp_path, pseudo):
    site, ada = touring.greek_site(fh, web, tmp_path)
    missed = {}
    for visitor in site.visitor(), site.user("zznew"), ada:
        visitor.headers["Accept-Language"] = pseudo
        tour = Tour(visitor, pseudo, url=site.more.url)
        tour.look("/nowhere", visitor.get("/nowhere"))
        for route in ROUTES:
            for address in addresses_of(route):
                if route.method == "GET":
                    tour.to_get.append(address)
                else:
                    tour.to_post.append((len(LAST) - 2 + (address in LAST), address, [{}]))
        tour.run()
        missed |= tour.missed
    assert len(tour.seen) > len(ROUTES)
    assert missed == {}, "\n".join(f"{where}: {text}" for text, where in missed.items())


def test_the_browser_chooses_and_then_the_user(fh, blog, pseudo):
    site = Site(fh).start()
    ada = site.admin()
    ada.post("/subscribe", url=blog.url)
    ada.post("/new-mix", name="all", title="All", cap=5, public="on", feed=1)

    def language(visitor, path, header):
        page = visitor.get(path, headers={"Accept-Language": header})
        assert {"Accept-Language", "Cookie"} <= set(page.headers["Vary"].split(", "))
        (tag,) = page.find("/html/@lang")
        assert ("Sep 2026" in page.text or "Unread" in page.text) <= (tag == "en")
        return tag

    asked = {
        "": "en",
        f"{pseudo}-UA,en;q=0.5": pseudo,
        f"en-GB,{pseudo};q=0.9": "en",
        f"en;q=0.1, tlh, {pseudo.upper()};q=0.2": pseudo,
        f"{pseudo};q=0": "en",
        "*, ;;q=x,../\xff" * 200: "en",
    }
    for header, tag in asked.items():
        for path in "/mix/all", "/mix/all/embed", "/offline":
            assert language(site.visitor(), path, header) == tag
        assert language(ada, "/all?item=1", header) == tag

    english = site.visitor().get("/mix/all")
    again = {"If-None-Match": english.headers["ETag"]}
    assert site.visitor(**again).get("/mix/all").status == 304
    assert site.visitor(**again, **{"Accept-Language": pseudo}).get("/mix/all").status == 200

    for chosen, header in (pseudo, "en"), ("en", pseudo):
        ada.post("/settings", language=chosen, theme="auto", text_size="medium")
        for path in "/", "/mix/all", "/offline", "/nowhere":
            assert language(ada, path, header) == chosen
        assert language(site.visitor(), "/mix/all", header) == header

    page = ada.get("/all?item=1")
    for own in "//strong[contains(., 'First post')]", "//h2[@dir]", "//*[@class='prose']":
        assert page.find(f"{own}/ancestor-or-self::*[@lang][1]/@lang") == [""]


def test_a_room_is_given_a_language(fh, pseudo):
    site = Site(fh).start()
    ada = site.admin()
    page = ada.get("/admin/room?room=console")
    assert press(ada, page, "Save the language", language="tlh").status == 422
    page = press(ada, page, "Save the language", language=pseudo)
    assert page.find("//select[@name='language']/*[@selected]/@value") == [pseudo]
    wait_for(lambda: "⟦" in site.daemon.ask("feeds"), "the console to speak it")


@with_chromium
def test_long_buttons_stay_on_a_phones_screen(browser, fh):
    site = Site(fh).start()
    ada = site.admin()
    with browser.new_context(locale="de", **SCREENS["phone"]) as context:
        address = f"http://127.0.0.1:{site.port}"
        context.add_cookies(
            [{"name": k, "value": v, "url": address} for k, v in ada.cookies.items()]
        )
        page = context.new_page()
        page.goto(f"{address}/subscriptions")
        boxes = [each.bounding_box() for each in page.locator("header .actions a").all()]
        assert len(boxes) == 3 and all(0 <= box["x"] <= 390 - box["width"] for box in boxes)


def test_english_pages_need_no_babel():
    code = """if True:
        import sys, feedhost.web.application
        from feedhost.web import quantities, script_words, templating
        templating.render("offline.html", root="", user=None), script_words.script_words("en")
        quantities.age(0, 10**9), quantities.ago(0, 99), quantities.file_size(10**7)
        sys.exit("babel" in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@with_chromium
def test_scripts_speak_it_too(browser, fh, blog, pseudo):
    site = Site(fh).start()
    ada = site.admin()
    blog.publish("Second post")
    ada.post("/subscribe", url=blog.url)
    context = browser.new_context(locale=pseudo, **SCREENS["desk"])
    context.add_cookies([{"name": k, "value": v, "url": site.url} for k, v in ada.cookies.items()])
    page = context.new_page()
    page.goto(f"{site.url}/river")
    page.locator("#read-to-here").click()
    expect(page.locator(".toast")).to_contain_text(disguised("Marked 1 as read."))
    expect(page.locator("[data-count=unread]")).to_have_text("1")
    page.keyboard.press("z")
    expect(page.locator("[data-count=unread]")).to_have_text("2")
    expect(page.locator("time[data-local]").first).to_contain_text("вер.")

    forms = [["one {count}", [1, 21]], ["few {count}", [2, 3]], ["many {count}", [0, 6, 11]]]
    said = page.evaluate(
        """async (forms) => {
          const { counted } = await import(document.querySelector("link[href$='/page.js']").href);
          return [31, 24, 12, 1005].map((count) => counted(forms, count));
        }""",
        forms,
    )
    assert said == ["one 31", "few 24", "many 12", "many 1\xa0005"]

    # The notice that the service worker keeps follows a change of language.
    kept = "async () => (await (await caches.match('/offline'))?.text())?.includes('lang=\"%s\"')"
    wait_for(lambda: page.evaluate(kept % pseudo), "the offline notice")
    page.goto(f"{site.url}/settings")
    page.locator("select[name=language]").select_option("en")
    expect(page.locator("h1")).to_have_text("Settings")
    wait_for(lambda: page.evaluate(kept % "en"), "the offline notice in English")
