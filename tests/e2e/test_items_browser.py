"""Items as a reader sees them, and all that their browser asks for meanwhile."""

import io
import wave
from html import escape
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.servers.browser import SCREENS, serious_findings, with_chromium
from tests.servers.process import wait_for
from tests.servers.web import WebServer
from tests.web.site import PASSWORD, Site

expect.set_options(timeout=30_000)

NAME = "a-reader-with-a-very-long-name-w"
PLAYER = "https://www.youtube-nocookie.com/embed/abcdefghijk?autoplay=1"
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="90" height="30">
<script>document.documentElement.id = "ran"</script><text y="20">E = mc²</text></svg>"""
ARABIC = "Linux نظام تشغيل حر ومفتوح المصدر"
LAMPS = f"""<p>See ADDRESS/more.<sup><a href="#n">1</a></sup></p>
<p><img alt="formula" src="/formula.svg"> <img alt="photo" src="/a.svg" srcset="/b.svg 1x"></p>
<pre>{"a_long_name_of_a_function(and_its_argument) " * 4}</pre>
<table><tr>{"<th>Heading</th>" * 16}</tr></table>
<svg width="300"><title>Lamps by year</title></svg><video src="/v.mp4" poster="/poster.svg"></video>
<p id="n">A footnote.</p>"""
STORY = "".join(f"<p>On day {n} the council talked at length of the bridge.</p>" for n in range(9))
WIDGET = """from feedhost.sdk import Plugin
plugin = Plugin()
@plugin.widget("below", markers="formula")
def stamp(item):
    return '<img alt="stamp" src="/stamp.svg">'
"""


def item(title, link, html="", more=""):
    text = f"<description>{escape(html)}</description>"
    return f"<item><title>{title}</title><link>{link}</link>{text}{more}</item>"


def serve_sound(web):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000 * 600))
    data = file.getvalue()

    def answer(visit):
        start = int(visit.headers["Range"].partition("=")[2].partition("-")[0])
        part = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return data[start:], 206, {"Content-Type": "audio/wav", "Content-Range": part}

    return web.handle("/episode.wav", answer)


def publish(web, lan):
    web.fallback = lambda visit: (SVG, 200, {"Content-Type": "image/svg+xml"})
    for path in ("/", "/more", "/bridge", "/market"):
        page = (
            f"<html><body><article><h1>News</h1>{STORY}<img src='/in.png'></article></body></html>"
        )
        web.serve(path, page, headers={"Content-Type": "text/html"})
    episode = f'<enclosure type="audio/wav" url="{serve_sound(web)}"/>'
    thumbnail = f'<media:thumbnail url="{web.url("/thumbnail.svg")}"/>'
    items = [
        item("Lamps", web.url("/more"), LAMPS.replace("ADDRESS", web.url("")), episode),
        item(ARABIC, "", f"<p>{ARABIC} <code>f(x) + 1;</code></p><p>In English.</p>"),
        item("A film", "https://www.youtube.com/watch?v=abcdefghijk", "Watch", thumbnail),
    ]
    teasers = [
        item(name, web.url(f"/{name.lower()}"), "<p>A teaser</p>") for name in ("Bridge", "Market")
    ]
    teasers.append(item("Inside", lan.url("/secret"), "<p>A teaser</p>"))
    start = '<rss xmlns:media="http://search.yahoo.com/mrss/"><channel>'
    return [
        web.serve(f"/{title}.xml", f"{start}<title>{title}</title>{''.join(each)}</channel></rss>")
        for title, each in (("Town", items), ("Teasers", teasers))
    ]


class Visit:
    """A browser's windows. Whatever they ask of another origin is noted, and answered here."""

    def __init__(self, browser, site, cookies, **options):
        self.site, self.elsewhere, self.faults = site, [], []
        self.context = browser.new_context(**options)
        self.context.add_cookies(
            [{"name": k, "value": v, "url": site.url} for k, v in cookies.items()]
        )
        self.context.route(lambda url: not url.startswith(f"{site.url}/"), self._answer)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on(
            "console", lambda said: "Policy" in said.text and self.faults.append(said.text)
        )

    def _answer(self, route):
        self.elsewhere.append((route.request.url, route.request.headers.get("referer")))
        # With no icon of its own, the browser would ask the real server for one.
        route.fulfill(body='<link rel="icon" href="data:,"><p>Elsewhere', content_type="text/html")

    def open(self, title):
        if self.page.locator(".opened").count():
            self.page.get_by_role("link", name="Back to the list").click()
        else:
            self.page.goto(f"{self.site.url}/all")
        self.page.locator(".items a", has_text=title).click()
        expect(self.page.locator(".opened h2")).to_have_text(title)
        return self.page.locator(".opened")

    def see(self, picture):
        picture.scroll_into_view_if_needed()
        wait_for(lambda: picture.evaluate("image => image.naturalWidth"), "a picture")


def style(element, name):
    return element.evaluate(f"each => getComputedStyle(each).{name}")


def read(visit, web, dark):
    page = visit.page
    story = visit.open("Lamps")
    for words in ("formula", "photo", "stamp"):
        visit.see(story.get_by_alt_text(words))
    ground = style(story.get_by_alt_text("formula"), "backgroundColor")
    assert ground == ("rgb(244, 241, 234)" if dark else "rgba(0, 0, 0, 0)")
    expect(story).to_contain_text("[Drawing not shown: Lamps by year]")
    for wide in (story.locator("pre"), story.get_by_role("group", name="Table")):
        assert wide.evaluate("each => (each.scrollLeft = 50, each.scrollLeft)") == 50
        assert "gradient" in style(wide, "backgroundImage")
    assert story.locator(".prose").evaluate("each => each.scrollWidth <= each.clientWidth")
    sound = story.locator("audio")
    sound.evaluate("each => { each.muted = true; each.currentTime = 500; return each.play() }")
    wait_for(lambda: sound.evaluate("each => each.currentTime > 500"), "the episode to play")
    story.get_by_role("link", name="1", exact=True).click()
    expect(story.get_by_text("A footnote.")).to_be_in_viewport()
    assert not serious_findings(page)
    assert (visit.elsewhere, len(visit.context.pages)) == ([], 1)
    with page.expect_popup() as popup:
        story.get_by_role("link", name=web.url("/more")).click()
    expect(popup.value.get_by_text("Elsewhere")).to_be_visible()
    popup.value.close()
    assert visit.elsewhere.pop() == (web.url("/more"), None)
    assert not sound.evaluate("each => each.paused")

    story = visit.open(ARABIC)
    title = page.locator(".items strong", has_text=ARABIC)
    parts = [title, story.locator("h2"), *story.locator(".prose p, code").all()]
    assert [style(each, "direction") for each in parts] == ["rtl", "rtl", "rtl", "ltr", "ltr"]

    story = visit.open("A film")
    visit.see(story.locator(".play img"))
    assert visit.elsewhere == []
    is_sounding = "[...document.querySelectorAll('audio')].some(each => !each.paused)"
    assert page.evaluate(is_sounding)
    story.get_by_role("link", name="Play from YouTube").click()
    assert not page.evaluate(is_sounding)
    player = story.frame_locator("iframe").frame_locator("iframe")
    expect(player.get_by_text("Elsewhere")).to_be_visible()
    assert visit.elsewhere.pop() == (PLAYER, f"{visit.site.url}/")

    assert (visit.elsewhere, visit.faults) == ([], [])


def ask_for_whole_articles(desk, phone, reader, web, lan):
    def press(visit, name, state):
        button = visit.page.get_by_role("button", name=name)
        button.click()
        expect(button).to_have_attribute("aria-pressed", state)

    prose = desk.open("Bridge").locator(".prose")
    press(desk, "Whole article", "true")
    expect(prose).to_contain_text("On day 8")
    desk.see(prose.locator("img"))
    bob = desk.site.user("bob")
    bob.get("/add")
    bob.post("/subscribe", url=web.url("/Teasers.xml"))
    assert bob.get("/river").find("//*[@class='prose']") == ["A teaser"] * 3
    press(desk, "Whole article", "false")
    sent = []
    desk.page.on("request", lambda request: request.url.endswith("/view") and sent.append(request))
    desk.page.mouse.down(click_count=2)  # the rest of a double click, on the new button
    desk.page.mouse.up(click_count=2)
    expect(prose).to_have_text("A teaser")
    expect(desk.page.locator(".views[aria-busy]")).to_have_count(0)
    assert not sent

    prose = phone.open("Bridge").locator(".prose")
    press(phone, "Whole article", "true")
    press(phone, "Always for this feed", "true")
    expect(prose).to_contain_text("On day 8")
    for words in ("On day 8", "private address"):
        wait_for(lambda words=words: words in reader.get("/river").text, words)
    desk.page.goto(f"{desk.site.url}/feed/2/edit")
    choice = desk.page.get_by_label("Show each item as")
    expect(choice.locator(":checked")).to_have_text("Whole article")
    for label, is_whole in (("The feed's own text", False), ("Whole article", True)):
        choice.select_option(label=label)
        desk.page.get_by_role("button", name="Save choice").click()
        expect(choice.locator("[selected]")).to_have_count(int(is_whole))
        assert ("On day 8" in reader.get("/river").text) == is_whole
    assert (len(web.hits("/bridge")), len(web.hits("/market")), lan.requests) == (1, 1, [])


@with_chromium
def test_a_reading_visit(browser, fh, web, tmp_path):
    (stamp := tmp_path / "stamp").mkdir()
    (stamp / "__init__.py").write_text(WIDGET)
    (stamp / "plugin.toml").write_text('name="stamp"\nversion="1"\napi=1\ndescription="A stamp"')
    with WebServer("127.0.0.2") as lan:
        site = Site(fh)
        # The plugin may reach a server that its settings name, but not at a reader's wish.
        fh.configure(plugins={"fulltext": {"feeds": [lan.url("/feed")]}})
        fh("plugin", "install", "fulltext", stamp)
        reader, path = site.start().visitor(), urlsplit(site.link).path
        reader.get(path)
        reader.post(path, name=NAME, password=PASSWORD)
        for url in publish(web, lan):
            reader.post("/subscribe", url=url)
        reader.post("/new-mix", name="town", title="Town", feed=1, cap=20, public="on")
        wait_for(lambda: "stamp" in reader.get("/river").text, "the widget")

        desk = Visit(browser, site, reader.cookies, **SCREENS["desk"])
        phone = Visit(browser, site, reader.cookies, color_scheme="dark", **SCREENS["phone"])
        read(desk, web, dark=False)
        read(phone, web, dark=True)
        ask_for_whole_articles(desk, phone, reader, web, lan)
        phone.page.goto(f"{site.url}/settings")
        expect(phone.page.get_by_role("button", name="Log out")).to_be_in_viewport(ratio=1)
        [film] = reader.get("/all").find("//li[contains(., 'A film')]/@data-id")
        reader.post(f"/item/{film}", mark="unread")
        desk.page.goto(f"{site.url}/river")  # with a Play control, and a view's pressed buttons
        desk.see(desk.page.locator("#nav img.badge").first)
        expect(desk.page.locator(".play")).to_have_count(1)
        assert not serious_findings(desk.page)
        assert (desk.elsewhere, phone.elsewhere) == ([], [])
        [formula] = reader.get("/mix/town").find("//img[@alt='formula']/@src")
        desk.page.goto(site.url + formula)
        assert desk.page.evaluate("[origin, document.documentElement.id]") == ["null", ""]
        desk.context.close()
        phone.context.close()

    stranger = Visit(browser, site, {}, java_script_enabled=False, **SCREENS["phone"])
    page = stranger.page
    page.goto(f"{site.url}/mix/town/embed")
    page.goto(f"{site.url}/mix/town")
    stranger.see(page.get_by_alt_text("photo"))
    assert (stranger.elsewhere, stranger.faults) == ([], [])
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Play from YouTube").click()
    expect(popup.value.frame_locator("iframe").get_by_text("Elsewhere")).to_be_visible()
    assert stranger.elsewhere == [(PLAYER, f"{site.url}/")]
    assert {seen.headers["User-Agent"].partition("/")[0] for seen in web.requests} == {"feedhost"}
    assert web.hits("/poster.svg") and web.hits("/b.svg")
