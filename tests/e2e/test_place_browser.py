"""The place is never lost. One visit makes all the checks, since a start costs more than any."""

import re
import struct
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.servers.browser import with_chromium
from tests.servers.postgres import shared_postgres
from tests.servers.process import wait_for
from tests.web.reading import Reading, Town, serve_podcast
from tests.web.site import TITLES, count

expect.set_options(timeout=30_000)


def any_address_reload_or_back_shows_the_same_place(day):
    page = day.page
    day.scroll_to("Post 30")
    top = day.top()
    page.reload()
    day.expect_top(top)
    day.go("Flagged")
    page.go_back()
    day.row("Post 31").wait_for()  # which comes with the page above
    day.expect_top(top)

    day.click(day.row("Post 28"))
    day.expect_reading("Post 28")
    day.press("j", "Post 27")
    day.expect_top(top)
    page.evaluate("history.replaceState(null, '')")  # as if the address were opened elsewhere
    page.reload()
    day.expect_reading("Post 27")
    assert day.top()[0] == "Post 30"
    day.press("k", "Post 28")  # read, and still in Unread
    day.expect_unread(day.posts - 2)
    day.press("o")
    expect(page.locator(".opened")).to_have_count(0)
    day.scroll_to(f"Post {day.posts}")
    expected = [f"Unread: Post {n}" for n in range(day.posts, 0, -1)]
    day.scroll_to("Post 12")
    expect(page.locator(".items strong")).to_have_text(expected)


def keys_act_on_what_is_on_the_screen(day):
    page = day.page
    day.go("River")
    day.scroll_to("Post 80")
    day.press("s")
    day.expect_reading("Post 80")
    day.scroll_to("Post 72")
    day.press("j", "Post 71")
    top = day.top()
    page.reload()
    day.expect_reading("Post 71")
    day.expect_top(top)
    day.press("k", "Post 72")  # over the page's edge

    day.go("Flagged")
    expect(page.locator(".items strong")).to_have_text(["Unread: Post 80"])
    with page.expect_popup() as popup:
        day.press("v")
    popup.value.wait_for_url("**/post?n=80")
    popup.value.close()
    day.expect_unread(day.posts - 5)


def a_player_goes_on_and_resumes(day):
    page = day.page
    day.elsewhere.post("/subscribe", url=serve_podcast(day.town.web))
    day.go("Flagged")
    day.go("Harbour radio")
    day.press("j", "Tides")
    # An embedded player is moved without being loaded again.
    page.evaluate(
        """() => {
          document.querySelector(".story").append(document.createElement("iframe"));
          document.querySelector("iframe").contentWindow.isTheSame = true;
        }"""
    )
    day.press("o")
    assert page.locator("#player iframe").evaluate("(frame) => frame.contentWindow.isTheSame")
    day.press("o", "Tides")
    page.evaluate("(window.sound = document.querySelector('audio')).play()")
    page.evaluate("sound.currentTime = 200")

    def expect_playing(where):
        page.wait_for_function(
            "([at, where]) => !sound.paused && sound.closest(where) && sound.currentTime > at",
            arg=[page.evaluate("sound.currentTime"), where],
        )

    day.go("All items")
    day.press("j", f"Post {day.posts}")
    day.go("Flagged")
    page.go_back()
    expect(page.locator("main h1")).to_have_text("All items")
    expect_playing("#player")
    page.locator("#player").get_by_role("link", name="Tides").click()
    expect_playing(".opened")
    expect(page.locator("#player")).to_be_hidden()

    stopped = page.evaluate("sound.pause(), Math.floor(sound.currentTime)")
    item = page.locator(".opened").get_attribute("data-id")
    wait_for(lambda: f":{stopped}}}" in day.elsewhere.get(f"/played?items={item}").text, "a place")
    page.reload()
    page.wait_for_function("(at) => document.querySelector('audio').currentTime == at", arg=stopped)
    page.evaluate("(window.sound = document.querySelector('audio')).play()")
    day.press("o")
    expect_playing("#player")
    page.evaluate("sound.pause()")


def new_items_come_in_without_moving_anything(day):
    page, unread = day.page, count(day.elsewhere.get("/"))
    for name, title in (("River", "Post 82"), ("All items", "Post 50")):
        day.go(name)
        day.scroll_to(title)
        top = day.top()
        day.town.blog.publish(f"Post {day.posts + 1}", f"Post {day.posts + 2}")
        unread += 2
        wait_for(lambda now=unread: count(day.elsewhere.get("/flagged")) == now, "the new posts")
        day.look_again()
        day.expect_unread(unread)
        if name == "River":
            day.click(page.get_by_role("button", name="Mark as read down to here"))
            day.expect_unread(unread - (day.posts - 84))
            day.town.proxy.is_cut = True
            day.look_again()
            expect(page.get_by_text("You are offline")).to_be_visible()
            day.audit()  # with the player, "2 new", Undo and that notice
            day.town.proxy.is_cut = False
            day.press("z")
            day.expect_unread(unread)
        day.click(page.get_by_role("button", name="2 new"))
        expect(page.locator(".toast")).to_contain_text("new items")
        day.expect_top(top)
        page.get_by_role("button", name="Go to the top").click()
        expect(day.row(f"Post {day.posts}")).to_be_in_viewport()


def marking_all_read_can_be_undone(day):
    page, before = day.page, day.elsewhere.get("/").find(TITLES)
    day.go("Unread")
    unread = page.locator("[data-count=unread]").text_content()
    day.scroll_to("Post 60")
    top = day.top()
    day.press("A")
    expect(page.get_by_text("All caught up")).to_be_visible()
    expect(page.locator(".toast")).to_contain_text(f"Marked {unread} items as read.")
    page.get_by_role("button", name="Undo").click()
    day.expect_unread(unread)
    assert day.top()[0] == top[0]
    assert day.elsewhere.get("/").find(TITLES) == before


def it_installs_under_a_prefix(day):
    page = day.page
    session = day.context.new_cdp_session(page)
    found = session.send("Page.getAppManifest")
    assert found["errors"] == []
    assert found["manifest"]["startUrl"] == found["manifest"]["scope"] == f"{day.url}/"
    errors = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {each["errorId"] for each in errors} <= {"in-incognito"}
    for icon in page.request.get(found["url"]).json()["icons"]:
        picture = page.request.get(urljoin(found["url"], icon["src"])).body()
        assert "{}x{}".format(*struct.unpack(">II", picture[16:24])) == icon["sizes"]
    assert page.evaluate("navigator.serviceWorker.ready.then((it) => it.scope)") == f"{day.url}/"


def offline_is_a_notice_and_marks_follow(day):
    page, titles = day.page, day.elsewhere.get("/").find(TITLES)[:6]
    page.evaluate("performance.clearResourceTimings()")
    day.go("Unread")
    unread = count(day.elsewhere.get("/"))
    # The first item and five more are fetched ahead, which marks none.
    page.wait_for_function(
        """() => [...document.querySelectorAll(".item")].slice(0, 6).every(({ dataset }) =>
          performance.getEntries().some((each) => each.name.endsWith(`/item/${dataset.id}`)))"""
    )
    assert count(day.elsewhere.get("/")) == unread
    day.town.proxy.is_cut = True
    for title in titles:
        day.press("j", title)
    day.press("j")
    expect(page.locator(".toast")).to_contain_text("cannot be opened")
    expect(page.get_by_text("You are offline")).to_be_visible()
    day.press("s")
    day.expect_unread(unread - 6)

    page.reload()
    expect(page.get_by_role("heading", name="You are offline")).to_be_visible()
    day.town.proxy.is_cut = False
    page.evaluate("dispatchEvent(new Event('online'))")
    day.expect_reading(titles[-1])
    wait_for(lambda: count(day.elsewhere.get("/")) == unread - 6, "the marks")
    assert day.elsewhere.get("/flagged").find(TITLES)[0] == titles[-1]
    day.expect_unread(unread - 6)


def marks_are_never_sent_as_another_user(day):
    page, other = day.page, day.town.users[day.other]
    day.go("All items")
    own, others = (count(each.get("/"), "flagged") for each in (day.elsewhere, other))
    day.become(day.other)
    day.press("s")
    expect(page.get_by_text("You have been logged out")).to_be_visible()
    expect(page.get_by_text("You are offline")).to_be_hidden()
    if not day.is_phone:
        day.open("/flagged")  # the other user's page, in a browser that holds the mark
    # A new session has another token for its forms, which an open page must take up.
    day.town.users[day.name] = day.town.log_in(day.name)
    day.become(day.name)
    if day.is_phone:
        day.look_again()
    else:
        day.open("/all")
    wait_for(lambda: count(day.elsewhere.get("/"), "flagged") == own + 1, "the flag")
    assert count(other.get("/"), "flagged") == others


def counts_are_live_and_rest_in_a_hidden_tab(day):
    page = day.page
    page.clock.install()
    day.go("Flagged")
    unread = count(day.elsewhere.post("/item/1", mark="read", back="/"))
    page.clock.fast_forward(15_000)
    day.expect_unread(unread)
    page.evaluate(
        """() => {
          Object.defineProperty(document, "hidden", { value: true, configurable: true });
          document.dispatchEvent(new Event("visibilitychange"));
          const real = fetch;
          window.asked = [];
          window.fetch = (address, how) => (asked.push(String(address)), real(address, how));
        }"""
    )
    page.clock.fast_forward(600_000)
    assert not [each for each in page.evaluate("asked") if "counts" in each]
    page.evaluate("delete document.hidden")
    with page.expect_request(re.compile("/counts")):
        day.look_again()


def logging_out_leaves_nothing(day):
    page = day.page
    day.town.users[day.name] = day.elsewhere  # whose session outlasts this one
    day.go("Settings")
    page.evaluate("document.querySelector('.feed-list').dispatchEvent(new Event('scroll'))")
    assert page.evaluate("sessionStorage.length")
    with page.expect_response("**/logout") as logout:
        page.get_by_role("button", name="Log out").click()
    assert logout.value.header_value("clear-site-data") == '"cache"'
    page.wait_for_url("**/login")
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    kept = page.evaluate(
        """async () => {
          const all = await Promise.all((await caches.keys()).map((name) => caches.open(name)));
          return (await Promise.all(all.map((cache) => cache.keys()))).flat().map((it) => it.url);
        }"""
    )
    assert [each for each in kept if "/static/" not in each] == [f"{day.url}/offline"]
    page.go_back()
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


CHECKS = (
    any_address_reload_or_back_shows_the_same_place,
    keys_act_on_what_is_on_the_screen,
    a_player_goes_on_and_resumes,
    new_items_come_in_without_moving_anything,
    marking_all_read_can_be_undone,
    it_installs_under_a_prefix,
    offline_is_a_notice_and_marks_follow,
    marks_are_never_sent_as_another_user,
    counts_are_live_and_rest_in_a_hidden_tab,
    logging_out_leaves_nothing,
)


@pytest.mark.timeout(600)
@with_chromium
def test_a_day_of_reading_at_a_desk_and_on_a_phone(browser, fh, web):
    fh.configure(database=shared_postgres().new_database())
    town = Town(fh, web)
    for name, screen, colours in (("ada", "desk", "light"), ("bob", "phone", "dark")):
        day = Reading(browser, town, name, screen, colours)
        for check in CHECKS:
            check(day)
        assert not day.faults
        day.context.close()
