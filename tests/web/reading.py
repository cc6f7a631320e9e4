"""A reader's day in Chromium: the site under a prefix, behind a proxy that buffers and can fail."""

import http.client
import io
import re
import wave

from playwright.sync_api import expect

from tests.e2e.harness import Blog
from tests.servers.browser import SCREENS, serious_findings
from tests.web.site import PASSWORD, Site

POSTS = 85
EPISODE_SECONDS = 900
POLL_MS = 100  # the default is every frame, which has the browser paint them all

# The title of the first row that is on the screen, and where it is.
_TOP = """() => {
  const edge = (document.querySelector(".river > header, .scroll")).getBoundingClientRect();
  const top = document.querySelector(".river") ? edge.bottom : edge.top;
  const rows = [...document.querySelectorAll(".item")];
  const row = rows.find((each) => each.getBoundingClientRect().bottom > top + 24);
  const title = row.querySelector("strong, h2").lastChild.textContent;
  return [title, Math.round(row.getBoundingClientRect().top)];
}"""


class Proxy:
    """Answers nothing while `is_cut`."""

    def __init__(self, web, port):
        self.port, self.is_cut = port, False
        web.fallback = self._pass_on

    def _pass_on(self, visit):
        if self.is_cut:
            return visit.raw(b"")
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(visit.command, visit.path, visit.body, dict(visit.headers))
            answer = connection.getresponse()
            headers = [each for each in answer.getheaders() if each[0] != "Transfer-Encoding"]
            return answer.read(), answer.status, headers
        finally:
            connection.close()


def serve_podcast(web):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 1, 3000, 0, "NONE", ""))
        file.writeframes(b"\x80" * 3000 * EPISODE_SECONDS)
    whole = sound.getvalue()

    def ranged(visit):
        start = int(re.search(r"\d+", visit.headers["Range"] or "0")[0])
        part = f"bytes {start}-{len(whole) - 1}/{len(whole)}"
        kinds = {"Content-Type": "audio/wav", "Accept-Ranges": "bytes"}
        return whole[start:], 206, kinds | {"Content-Range": part}

    episode = web.handle("/episode.wav", ranged)
    return web.serve(
        "/radio.xml",
        f"""<rss version="2.0"><channel><title>Harbour radio</title><item><title>Tides</title>
        <pubDate>Mon, 01 Jun 2026 10:00:00 GMT</pubDate><description>On tides.</description>
        <enclosure url="{episode}" type="audio/wav"/></item></channel></rss>""",
    )


class Town:
    """One daemon, on which ada and bob follow one blog."""

    def __init__(self, fh, web):
        self.web, self.url = web, web.url("/feeds")
        self.blog = Blog(web, posts=())
        for n in range(1, POSTS + 1):
            self.blog.publish(f"Post {n}", text="Some words. " * 30, link=web.url(f"/post?n={n}"))
        web.serve("/post", "A post")
        self.site = site = Site(fh)
        self.proxy = Proxy(web, site.port)
        fh.configure(web={"url": self.url}, fetch={"interval": "3s"})
        self.users = {"ada": site.start().admin(), "bob": site.user("bob")}
        for visitor in self.users.values():
            visitor.post("/subscribe", url=self.blog.url)

    def log_in(self, name):
        visitor = self.site.visitor()
        visitor.log_in(name, PASSWORD)
        return visitor


class Reading:
    """One user's browser. `elsewhere` is another of theirs, and `other` is someone else's."""

    def __init__(self, browser, town, name, screen, colours):
        self.town, self.name, self.url, self.is_phone = town, name, town.url, screen == "phone"
        self.elsewhere = town.users[name]
        [self.other] = town.users.keys() - {name}
        # Low windows, since painting is most of what this costs.
        low = {"viewport": {"width": 390 if self.is_phone else 1100, "height": 640}}
        self.context = browser.new_context(color_scheme=colours, **SCREENS[screen] | low)
        self.page = page = self.context.new_page()
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and self.faults.append(said.text))
        self.become(name)
        self.open("/")

    @property
    def posts(self):
        return len(self.town.blog.posts)

    def become(self, name):
        """As if they had logged in from another tab."""
        token = self.town.users[name].cookies["feedhost"]
        cookie = {"name": "feedhost", "value": token, "domain": "127.0.0.1", "path": "/feeds"}
        self.context.add_cookies([cookie])

    def open(self, path):
        self.page.goto(self.url + path)

    def go(self, name):
        old = self.page.query_selector("main")
        if self.is_phone:
            if self.page.locator(".opened").count():
                self.page.get_by_role("link", name="Back to the list").click()
            self.page.get_by_role("link", name="Menu", exact=True).click()
        self.page.locator("#nav").get_by_role("link", name=name).click()
        self.page.wait_for_function("(main) => !main.isConnected", arg=old, polling=POLL_MS)

    def click(self, element):
        """Where it is. Playwright's own click may scroll, which would move the place."""
        expect(element).to_be_in_viewport()
        box = element.bounding_box()
        self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, key, opens=None):
        self.page.keyboard.press(key)
        if opens:
            self.expect_reading(opens)

    def expect_reading(self, title):
        expect(self.page.locator(".opened h2, .card[aria-current] h2")).to_have_text(title)

    def expect_unread(self, count):
        expect(self.page.locator("[data-count=unread]")).to_have_text(str(count or ""))

    def row(self, title):
        return self.page.locator(".item", has_text=re.compile(rf"{title}\b"))

    def scroll_to(self, title):
        """As a wheel does, a screen at a time and with no press, to a little past its top."""
        self.page.wait_for_function(
            """(title) => {
              const pane = document.querySelector(".scroll, .page-body");
              const titles = [...document.querySelectorAll(".item :is(strong, h2)")];
              const numberOf = (text) => Number(text.match(/\\d+/));
              const row = titles.find((each) => each.lastChild.textContent === title);
              const isBelow = numberOf(title) < numberOf(titles[0].textContent);
              if (!row) return void (pane.scrollTop += pane.clientHeight * (isBelow ? 2 : -2));
              const header = document.querySelector(".river > header")?.getBoundingClientRect();
              const edge = header?.bottom ?? pane.getBoundingClientRect().top;
              const away = row.closest(".item").getBoundingClientRect().top - edge + 30;
              pane.scrollTop += away;
              return Math.abs(away) < 2;
            }""",
            arg=title,
            polling=POLL_MS,
        )
        at = self.row(title).get_attribute("data-id")
        self.page.wait_for_function("(id) => history.state?.row === id", arg=at, polling=POLL_MS)

    def top(self):
        return self.page.evaluate(_TOP)

    def expect_top(self, top):
        self.page.wait_for_function(
            f"""([title, y]) => {{
              const now = document.querySelector(".item") && ({_TOP})();
              return now?.[0] === title && Math.abs(now[1] - y) <= 2;
            }}""",
            arg=top,
            polling=POLL_MS,
        )

    def look_again(self):
        """What coming back to the tab does, without the wait for the next check."""
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def audit(self):
        alike = {"exclude": [".item:nth-child(n+3):not([aria-current], :has([aria-current]))"]}
        assert not serious_findings(self.page, alike) and not self.faults
        assert self.page.evaluate(
            "[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= innerWidth)"
        )
