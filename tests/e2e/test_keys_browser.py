"""`j` in Chromium never waits for the network, and what it fetches early leaves no trace."""

from playwright.sync_api import expect

from tests.e2e.harness import Blog
from tests.servers.browser import with_chromium
from tests.servers.process import wait_for
from tests.web.reading import POLL_MS
from tests.web.site import Site, count

POSTS = 50  # more than a page
IN_A_ROW = 5
# While `gate` is a promise, no request of the scripts leaves.
GATE = """
  const realFetch = fetch;
  Object.assign(window, { asked: 0, waiting: 0, gate: null });
  window.fetch = async (...request) => {
    asked++, waiting++;
    await gate;
    const response = await realFetch(...request);
    const text = await response.text();
    setTimeout(() => waiting--);
    return { ok: response.ok, status: response.status, url: response.url, text: () => text };
  };"""


def logged_in(browser, site, visitor):
    context = browser.new_context(viewport={"width": 1100, "height": 400})
    context.add_cookies(
        [{"name": name, "value": value, "url": site.url} for name, value in visitor.cookies.items()]
    )
    return context.new_page()


@with_chromium
def test_j_shows_the_next_items_with_the_network_stopped(browser, fh, web):
    blog = Blog(web, posts=())
    for n in range(1, POSTS + 1):
        blog.publish(f"Post {n}", text=f'Words. <img src="{web.url(f"/picture?n={n}")}">')
    site = Site(fh).start()
    ada = site.admin()
    ada.post("/subscribe", url=blog.url)
    page = logged_in(browser, site, ada)
    page.add_init_script(GATE)
    page.goto(site.url)

    for top in range(POSTS, 0, -IN_A_ROW):
        page.wait_for_function("() => asked && !waiting", polling=POLL_MS)
        assert count(ada.get("/flagged")) == top
        assert all(int(seen.path.partition("=")[2]) > top for seen in web.hits("/picture"))
        page.evaluate("() => { gate = new Promise((open) => (window.openGate = open)) }")
        for _ in range(IN_A_ROW):
            page.keyboard.press("j")
        expect(page.locator(".opened h2")).to_have_text(f"Post {top - IN_A_ROW + 1}")
        page.evaluate("openGate()")
    wait_for(lambda: web.hits("/picture?n=1"), "the picture of the open item")


@with_chromium
def test_a_flag_on_an_item_that_has_moved_is_not_lost_in_silence(browser, fh, web, blog):
    site = Site(fh).start()
    ada, bob = site.admin(), site.user("bob")
    for visitor in ada, bob:
        visitor.post("/subscribe", url=blog.url)
    page = logged_in(browser, site, bob)
    page.goto(f"{site.url}/all")
    moved = web.serve("/moved.xml", blog.xml())
    assert bob.post("/feed/1/edit", do="address", **{"new-url": moved}).status == 200

    page.keyboard.press("s")
    expect(page.locator(".toast")).to_contain_text("A flag was not saved")
    expect(page.locator("[data-flagged]")).to_have_count(0)
    expect(page.locator("[data-count=flagged]")).to_have_text("")


@with_chromium
def test_a_refused_form_is_sent_once_more_with_a_new_token(browser, fh):
    site = Site(fh).start()
    page = logged_in(browser, site, site.admin())
    page.goto(site.url)
    posted = []
    page.on("request", lambda request: request.method == "POST" and posted.append(request))
    send = """async (address) => {
      const { ask } = await import("/static/connection.js");
      return (await ask(address, { body: new URLSearchParams({ csrf: "stale" }) })).status;
    }"""
    assert page.evaluate(send, "/marks") < 400 and len(posted) == 2
    page.route("**/marks", lambda route: route.fulfill(status=403))
    assert page.evaluate(send, "/marks") == 403 and len(posted) == 4
