"""The Google Reader API, call by call."""

import random
import time

import pytest
import requests
from lxml import etree

from feedhost.actions import app_tokens
from feedhost.problems import FeedhostError
from feedhost.store.readers import users
from feedhost.store.schema.feeds import items
from feedhost.web.api.google import identifiers
from tests.apps.google import (
    ALL,
    ITEM,
    KEPT,
    LABEL,
    READ,
    STARRED,
    STATE,
    App,
    new_app,
    other_app,
    publish,
)
from tests.e2e.harness import Feedhost
from tests.servers.process import is_listening, wait_for
from tests.web.site import PASSWORD, Site

HOUR = 3600
CALLS = [
    *("token", "user-info", "tag/list", "rename-tag", "disable-tag", "unread-count", "edit-tag"),
    *(f"subscription/{each}" for each in ("list", "edit", "quickadd", "import", "export")),
    *("stream/contents", "stream/items/ids", "stream/items/contents", "mark-all-as-read"),
]


@pytest.fixture
def app(world):
    return new_app(world)


def stored_at(world, stream, when):
    """Makes it seem that the feed's items so far were stored then."""
    of_feed = items.c.feed_id == int(stream.removeprefix("feed/"))
    with world.database.write() as conn:
        conn.execute(items.update().where(of_feed).values(found=when))


def test_every_spelling_of_an_item_id():
    chance = random.Random(18)
    for number in [1, 10, 16, *(chance.getrandbits(chance.randint(2, 48)) + 1 for _ in range(200))]:
        spellings = [f"{ITEM}{number:016x}", f"{ITEM}{number:X}", f"{number:016x}", str(number)]
        assert identifiers.item_ids(spellings) == [number]
    assert identifiers.item_ids(["-355401917359550817", f"{ITEM}fb115bd6d34a8e9f", "0"]) == []
    for text in "x", "1.5", "١٢", f"{ITEM}", "9" * 5000, "1\n":
        with pytest.raises(FeedhostError, match="not the id of an item"):
            identifiers.item_ids([text])


def test_logging_in(world):
    name, token = world.account()
    login, form = f"{world.url}/accounts/ClientLogin", {"Email": name, "Passwd": token}
    assert requests.get(login, form).text == f"SID={token}\nLSID={token}\nAuth={token}\n"
    assert requests.post(login, form | {"output": "json"}).json()["Auth"] == token
    for address in f"{world.url}/", f"{world.url}/api/greader.php":
        assert App(address, name, token).get("user-info")["userName"] == name
    for wrong in {"Email": world.account().name}, {"Email": ""}, {"Passwd": token[:-1]}:
        refusal = requests.post(login, form | wrong)
        assert (refusal.status_code, refusal.text.split()[0]) == (401, "Error=BadAuthentication")


def test_an_accounts_own_password_opens_nothing(world):
    world.fh("user", "add", "gwen", input=f"{PASSWORD}\n")
    form = {"Email": "gwen", "Passwd": PASSWORD}
    assert requests.post(f"{world.url}/accounts/ClientLogin", form).status_code == 401


def test_every_call_needs_a_token(world, app):
    for path in *(f"reader/api/0/{call}" for call in CALLS), f"reader/atom/{ALL}":
        refusal = requests.post(f"{world.url}/{path}")
        assert (refusal.status_code, refusal.headers["Google-Bad-Token"]) == (401, "true")
    info = f"{world.url}/reader/api/0/user-info"
    assert requests.post(info, {"T": app.token}).ok
    assert requests.get(info, {"T": app.token}).status_code == 401
    assert app.try_post("user-info", T="x").ok  # as Reeder sends it
    with world.database.write() as conn:
        app_tokens.revoke(conn, users.named(conn, app.name), "app")
    assert app.try_get("user-info").status_code == 401


def test_subscribing_retitling_moving_and_leaving(world, app):
    town, port = world.blog("One"), world.blog("Two", title="Port news")
    stream = app.follow(town)
    assert app.follow(town) == stream

    def edit(**form):
        app.do("subscription/edit", **{"ac": "edit", "s": stream} | form)
        return app.feeds()

    edit(ac="subscribe", s=f"feed/{port.url}", t="A & <b>", a=f"{LABEL}C++/ü")
    assert edit(a=f"{LABEL}Old") == {"Town news": ["Old"], "A & <b>": ["C++/ü"]}
    assert edit(a="user/7/label/Mid")["Town news"] == ["Mid"]
    assert edit(a=[f"{LABEL}New", f"{LABEL}Too"], r=f"{LABEL}Mid")["Town news"] == ["New", "Too"]
    assert edit(t="Mine", a=f"{LABEL}New")["Mine"] == ["New", "Too"]
    assert edit(s=f"feed/{town.url}", r=f"{LABEL}Too")["Mine"] == ["New"]
    app.do("rename-tag", s=f"{LABEL}New", dest=f"{LABEL}Newer")
    tags = [each["id"] for each in app.get("tag/list")["tags"]]
    assert tags == [STARRED, f"{LABEL}C++/ü", f"{LABEL}Newer"]
    app.do("disable-tag", s=[f"{LABEL}Newer", f"{LABEL}Gone already"])
    assert app.feeds()["Mine"] == []
    assert edit(ac="unsubscribe") == {"A & <b>": ["C++/ü"]}


def test_adding_by_a_page_or_a_wrong_address(world, app):
    first, second = world.blog("One"), world.blog("Two", title="Comments")
    links = [f"<link rel=alternate type=application/rss+xml href={b.url}>" for b in (first, second)]
    html = {"Content-Type": "text/html"}
    page = world.web.serve("/two-feeds", f"<html>{''.join(links)}</html>", headers=html)
    assert app.post("subscription/quickadd", quickadd=page)["query"] == first.url
    failure = app.post("subscription/quickadd", quickadd=world.web.url("/nothing-there"))
    assert failure["numResults"] == 0 and "404" in failure["error"]


def test_a_list_goes_out_and_comes_in(world, app):
    app.follow(world.blog("One"), "News & more")
    other, opml = new_app(world), app.try_get("subscription/export").content
    address = f"{world.url}/reader/api/0/subscription/import"
    assert other.session.post(address, opml).text == "OK"
    assert other.feeds() == {"Town news": ["News & more"]}
    assert other.session.post(address, b"<opml><body>").status_code == 400


def test_streams_and_their_filters(world, app):
    blog = world.blog("a", "b", "c")
    town, port = app.follow(blog, "Near by"), app.follow(world.blog("d", "e"))
    app.do("edit-tag", i=[app.id_of("a"), app.id_of("d")], a=READ)
    app.do("edit-tag", i=[app.id_of("a"), app.id_of("b")], a=STARRED)
    for query, titles in [
        ({}, "edcba"),
        ({"r": "o", "n": 2}, "abcde"),
        ({"xt": READ, "n": 1}, "ecb"),
        ({"s": READ}, "da"),
        ({"it": READ, "xt": STARRED}, "d"),
        ({"s": "user/1234/state/com.google/starred"}, "ba"),
        ({"s": STARRED, "xt": READ}, "b"),
        ({"s": KEPT, "it": READ}, ""),
        ({"s": f"{STATE}broadcast"}, ""),
        ({"s": port}, "ed"),
        ({"s": f"feed/{blog.url}", "xt": READ}, "cb"),
        ({"s": f"{LABEL}Near by", "it": STARRED}, "ba"),
        ({"xt": town}, "ed"),
    ]:
        assert "".join(app.titles(**query)) == titles, query
    escaped = "feed%2F" + requests.utils.quote(blog.url, "")
    for path in town, f"feed/{blog.url}", escaped, f"{LABEL}Near%20by", f"{LABEL}Near+by":
        page = app.get(f"stream/contents/{path}", n=2)
        rest = app.get("stream/contents", s=town, c=page["continuation"])
        assert [each["title"] for each in page["items"] + rest["items"]] == ["c", "b", "a"]
        assert "continuation" not in rest
    counts = {each["id"]: each["count"] for each in app.get("unread-count")["unreadcounts"]}
    assert counts == {town: 2, port: 1, f"{LABEL}Near by": 2, ALL: 3}


def test_an_item_is_sanitised_and_its_files_are_proxied(world, app):
    png = {"Content-Type": "image/png"}
    picture = world.web.serve("/google.png", b"\x89PNG\r\n\x1a\n" + bytes(30), headers=png)
    blog = world.blog()
    blog.publish("1 < 2", text=f"<p onclick='x()'>Hi<script>x()</script><img src='{picture}'></p>")
    sound = f"<enclosure url='{world.web.url('/a.mp3')}' type='audio/mpeg'/></item>"
    world.web.serve(blog.path, blog.xml().replace("</item>", sound))
    stream = app.follow(blog, "News")
    [item] = app.get("stream/contents")["items"]
    assert (item["title"], item["origin"]["streamId"]) == ("1 < 2", stream)
    assert item["categories"] == [ALL, f"{STATE}fresh", f"{LABEL}News"]
    assert item["enclosure"][0]["url"].startswith(f"{world.url}/media/")
    atom = etree.fromstring(app.session.get(f"{world.url}/reader/atom/{stream}").content)
    for html in item["summary"]["content"], atom.findtext(".//{*}content"):
        assert "Hi" in html and "x()" not in html
        [source] = etree.HTML(html).xpath("//img/@src")
        assert source.startswith(f"{world.url}/media/")
        assert requests.get(source).content.startswith(b"\x89PNG")
    as_freshrss = App(f"{world.url}/api/greader.php", app.name, app.password)
    assert as_freshrss.items(app.ids())[0]["enclosure"][0].keys() == {"href", "type"}


def test_marking(world, app):
    app.follow(world.blog("a"))
    item = app.ids()
    for form, unread in [
        ({"a": READ, "r": KEPT}, False),
        ({"r": READ, "a": [KEPT, f"{STATE}tracking-kept-unread"]}, True),
        ({"r": KEPT}, False),
        ({"r": [KEPT, READ]}, True),
        ({"a": READ}, False),
        ({"a": KEPT}, True),
    ]:
        app.do("edit-tag", i=item, **form)
        assert app.ids(xt=READ) == item * unread, form
    app.do("edit-tag", i=item, a=[STARRED, READ])
    assert app.items(item)[0]["categories"] == [ALL, READ, STARRED]
    app.do("edit-tag", i=item, r=STARRED)
    assert app.ids(STARRED) == []


def test_a_star_in_a_feed_that_was_left_is_listed_only_on_request(world, app):
    stream = app.follow(world.blog("a"))
    app.do("edit-tag", i=app.ids(), a=STARRED)
    app.do("subscription/edit", ac="unsubscribe", s=stream)
    assert (app.titles(STARRED), app.titles(STARRED, unfollowed=1)) == ([], ["a"])


@pytest.mark.parametrize("order", ["n", "o"])
def test_pages_skip_nothing_while_items_arrive_and_are_marked(world, app, order):
    blog = world.blog(*map(str, range(30)))
    app.follow(blog)
    before, got, page = app.ids(r=order), [], {"continuation": None}
    while "continuation" in page:
        page = app.get("stream/items/ids", s=ALL, xt=READ, n=7, r=order, c=page["continuation"])
        got += (ids := [each["id"] for each in page["itemRefs"]])
        app.do("edit-tag", i=ids, a=READ)
        if len(got) == 7:
            publish(world, blog, "late")
    assert got[:30] == before and len(got) == len(set(got))
    assert app.titles(xt=READ) == ["late"] * (order == "n")


def test_pages_reach_across_other_peoples_items(world, app):
    app.follow(world.blog("a", "b", "c"))
    new_app(world).follow(world.blog(*map(str, range(100))))
    app.follow(world.blog("d", "e", "f"))
    assert "".join(app.titles(n=1)) == "fedcba"
    assert "".join(app.titles(n=1, r="o", xt=READ, ot=1)) == "abcdef"


def test_times_are_those_of_storing_in_any_unit(world, app):
    now, blog = int(time.time()), world.blog("old")
    stored_at(world, app.follow(blog), now - HOUR)
    publish(world, blog, "stored now, with an old date")
    for unit in 1, 10**3, 10**6, 10**9:
        assert app.titles(ot=(now - 60) * unit) == ["stored now, with an old date"]
        assert app.titles(nt=(now - 60) * unit) == ["old"]
    app.do("edit-tag", i=app.id_of("old"), a=READ)
    assert app.titles(READ, ot=now - 60) == ["old"]  # since it was read just now


def test_an_app_with_a_fast_clock_misses_nothing(world, app):
    ahead, blog = int(time.time()) + HOUR, world.blog("a")
    app.follow(blog)
    assert app.titles() == ["a"]
    publish(world, blog, "b", "c")
    for _ in range(2):  # the first answer may have been lost
        assert app.titles(ot=ahead, n=1) == ["c", "b"]
    assert app.titles(ot=ahead + 1) == []


def test_a_feed_stored_long_ago_for_somebody_else_is_new_to_an_app(world, app):
    now, shared = int(time.time()), world.blog("a", "b")
    stored_at(world, new_app(world).follow(shared), now - HOUR)
    stored_at(world, app.follow(world.blog("mine")), now - HOUR)
    assert app.titles() == ["mine"]
    other_app(world, app).follow(shared)
    app.do("mark-all-as-read", s=ALL)
    assert app.titles(ot=now, xt=READ, n=1) == ["b", "a"]
    assert app.titles(ot=now + 1) == []


@pytest.mark.parametrize("unit", [1, 10**3, 10**6])
def test_marking_all_up_to_a_time(world, app, unit):
    then, blog = int(time.time()) - HOUR, world.blog("old")
    stream = app.follow(blog)
    stored_at(world, stream, then)
    app.follow(world.blog("new, with an old date"))
    app.do("mark-all-as-read", s=ALL, ts=(then - 1) * unit)
    assert len(app.ids(xt=READ)) == 2
    app.do("mark-all-as-read", s=ALL, ts=then * unit)
    assert app.titles(xt=READ) == ["new, with an old date"]


def test_marking_all_leaves_what_this_app_was_not_offered(world, app):
    town, port, phone = world.blog("a"), world.blog("x"), other_app(world, app)
    in_town, in_port = app.follow(town, "Near"), app.follow(port)
    app.ids(in_town)
    publish(world, town, "b")
    app.ids(in_port), app.ids(STARRED), phone.ids()
    app.do("mark-all-as-read", s=f"{LABEL}Near", ts=int(time.time() + HOUR) * 10**6)
    assert phone.titles(xt=READ) == ["b", "x"]
    app.do("mark-all-as-read", s=ALL)
    assert phone.titles(xt=READ) == ["b"]
    app.get("unread-count")
    app.do("mark-all-as-read", s=f"feed/{town.url}")
    assert phone.titles(xt=READ) == []


def test_marking_a_feed_that_this_app_never_listed_is_not_passed_over(world, app):
    app.follow(world.blog("a"))
    app.ids()
    app.do("mark-all-as-read", s=app.follow(world.blog("b")))
    assert app.titles(xt=READ) == ["a"]


def test_a_feed_with_a_password_is_known_by_the_address_that_is_listed(world, app):
    app.post("subscription/quickadd", quickadd=world.blog("a").url.replace("//", "//al:sesame@"))
    [listed] = app.get("subscription/list")["subscriptions"]
    assert "sesame" not in str(listed) and app.titles(f"feed/{listed['url']}") == ["a"]


def test_marking_all_that_is_starred(world, app):
    app.follow(world.blog("a", "b"))
    app.do("edit-tag", i=app.id_of("b"), a=STARRED)
    app.do("mark-all-as-read", s=STARRED)
    assert app.titles(xt=READ) == ["a"]


def test_a_user_reaches_only_their_own(world, app):
    blog, owner = world.blog("secret"), new_app(world)
    theirs, folder = owner.follow(blog, "Private"), f"{LABEL}Private"
    item, user = owner.ids(), f"user/{owner.get('user-info')['userId']}"
    owner.do("edit-tag", i=item, a=STARRED)
    mine = app.follow(world.blog("mine", title="Mine"))

    for stream in theirs, f"feed/{blog.url}", folder, f"{user}/label/Private":
        refusals = [
            app.try_get("stream/items/ids", s=stream),
            app.try_get("stream/items/ids", s=ALL, it=stream),
            app.try_get("stream/contents", s=stream),
            app.try_get(f"stream/contents/{stream}"),
            app.session.get(f"{world.url}/reader/atom/{stream}"),
            app.try_post("mark-all-as-read", s=stream),
        ]
        assert {each.status_code for each in refusals} == {404}
    for action in "edit", "unsubscribe":
        refusal = app.try_post("subscription/edit", ac=action, s=[mine, theirs], a=f"{LABEL}X")
        assert refusal.status_code == 404
    assert app.try_post("rename-tag", s=folder, dest=f"{LABEL}X").status_code == 404
    app.do("disable-tag", s=folder)
    app.do("edit-tag", i=item, r=STARRED)
    app.do("edit-tag", i=item, a=[READ, STARRED])
    assert app.items(item) == app.ids(f"{user}/state/com.google/starred", unfollowed=1) == []
    assert app.titles(f"{user}/state/com.google/reading-list") == ["mine"]
    app.do("mark-all-as-read", s=f"{user}/state/com.google/reading-list")
    for call in "subscription/list", "subscription/export", "tag/list", "unread-count":
        text = app.try_get(call).text
        assert not any(part in text for part in ("Private", blog.url, f'"{theirs}"'))
    assert app.feeds() == {"Mine": []}
    assert owner.feeds() == {"Town news": ["Private"]}
    assert owner.ids(STARRED, xt=READ) == item


def test_large_forms_work_and_a_larger_one_is_refused(world, app):
    app.follow(world.blog(*map(str, range(1200))))
    ids = [identifiers.long_item_id(int(each)) for each in app.ids(n=200_000)]
    padded = ids + [identifiers.long_item_id(10**9 + n) for n in range(9999 - len(ids))]
    assert [each["id"] for each in app.items(padded)] == ids and len(ids) == 1200
    app.do("edit-tag", i=padded[1:], a=READ)
    assert app.titles(xt=READ) == ["1199"]
    refusal = app.try_post("edit-tag", i=["1"] * 50_000, a=READ)
    assert refusal.status_code == 400 and "send the ids in parts" in refusal.text


def test_what_is_wrong_with_a_request_is_named(world, app):
    for call, form, status, words in [
        ("stream/items/ids", {"s": "nonsense"}, 400, "nonsense is not the id of a stream"),
        ("stream/items/ids", {"s": f"{STATE}odd"}, 400, "not the id of a stream"),
        ("stream/items/ids", {"s": [ALL, READ]}, 400, "only one value"),
        ("stream/items/ids", {"c": "abc"}, 400, "c must be a number"),
        ("stream/items/ids", {"r": "z"}, 400, "r must be"),
        ("stream/items/ids", {"xt": [READ] * 21}, 400, "20 of it and xt"),
        ("stream/items/ids", {"c": "9" * 19, "ot": "9" * 19, "n": "9" * 19}, 200, "itemRefs"),
        ("stream/items/ids", {"c": "9" * 19, "r": "o"}, 200, "itemRefs"),
        ("stream/items/contents", {}, 400, "i is missing"),
        ("edit-tag", {"i": 1}, 400, "a is missing"),
        ("edit-tag", {"i": 1, "a": f"{LABEL}Later"}, 400, "cannot have the tag"),
        ("edit-tag", {"i": 1, "a": [READ, KEPT]}, 400, "contradict"),
        ("subscription/edit", {"ac": "drop", "s": "feed/1"}, 400, "ac must be"),
        ("subscription/edit", {"ac": "edit", "s": ALL}, 400, "not the id of a feed"),
        ("subscription/edit", {"ac": "edit", "s": "feed/1", "t": ["a", "b"]}, 400, "each feed"),
        ("subscription/list", {"output": "xml"}, 400, "output must be"),
        ("mark-all-as-read", {"s": ALL, "xt": STARRED}, 400, "does not support xt"),
        ("friend/list", {}, 404, "no such call"),
    ]:
        answer = app.try_post(call, **form)
        assert answer.status_code == status and words in answer.text, (call, form)
    assert "5000" in app.session.get(f"{world.url}/reader/atom/{ALL}?n=5001").text.replace(",", "")


def test_it_is_found_when_the_site_itself_is_at_reader(tmp_path):
    fh = Feedhost(tmp_path / "home")
    site = Site(fh)
    fh.configure(web={"listen": f"127.0.0.1:{site.port}", "url": f"{site.url}/reader"})
    fh("user", "add", "ada", input=f"{PASSWORD}\n")
    token = fh("user", "token", "ada").strip()
    try:
        fh.start()
        wait_for(lambda: is_listening(site.port), "the web server")
        for address in f"{site.url}/reader", site.url:  # a proxy may have taken the prefix off
            app = App(address, "ada", token)
            assert app.ids() == []
            assert app.session.get(f"{address}/reader/atom/{ALL}").content.startswith(b"<?xml")
    finally:
        fh.close()
