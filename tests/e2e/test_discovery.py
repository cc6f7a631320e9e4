"""From what people type or import to the feed that they meant."""

from feedhost.formats.feedlist import read_feed_list
from tests.e2e.harness import Blog

REFRESH = '<html><head><meta http-equiv="Refresh" content="0; URL={}"></head></html>'
LINK = '<link rel=alternate type=application/rss+xml href="{}">'


def state(fh):
    return {feed["name"]: (feed["url"], feed["items"], feed["error"]) for feed in fh.json("feeds")}


def test_a_page_that_refreshes_to_a_feed_is_a_redirect(fh, web):
    old, new = Blog(web, "/old.xml"), Blog(web, "/new.xml", posts=["First post", "Second"])
    fh("add", old.url, "--name", "moved")
    fh("add", web.serve("/page", REFRESH.format("'new.xml'")), "--name", "new", "--to", "net/#a")
    assert "web page" in fh.fails("add", web.serve("/loop", REFRESH.format("/loop?again")))
    web.serve(old.path, REFRESH.format("new.xml"))
    fh("refresh", "--all")
    assert len(fh.json("search", "second", "--room", "console")) == 1
    fh("refresh", "--all")
    fh("refresh", "--all")
    assert {url for url, *_ in state(fh).values()} == {new.url}


def test_a_feed_is_found_in_the_link_header(fh, web, blog):
    links = f'</a.css>; rel=preload, <{blog.path}>; title="A, b"; rel=alternate;'
    links += ' type="application/atom+xml"'
    fh("add", web.serve("/site/", "<html></html>", headers={"Link": links}), "--name", "town")
    assert state(fh) == {"town": (blog.url, 1, None)}


def test_a_site_without_https_gets_a_hint(fh, blog):
    assert f"write {blog.url}" in fh.fails("add", blog.url.removeprefix("http://"))


def test_a_site_in_a_list_leads_to_its_feed(fh, web, tmp_path):
    one, two = Blog(web, "/one/rss.xml"), Blog(web, "/two/feed")
    pages = {
        "one": map(LINK.format, ["/one/comments/feed", one.path, "/one/atom.xml"]),
        "two": [],
        "several": map(LINK.format, [one.path, two.path]),
    }
    urls = {
        name: web.serve(f"/{name}/", f"<html>{''.join(links)}") for name, links in pages.items()
    }
    urls["login"] = web.serve("/paid.rss", f"<html>{LINK.format(one.path)}")
    (tmp_path / "urls").write_text("\n".join(f"{name}: {url}" for name, url in urls.items()))
    fh("import", tmp_path / "urls")
    fh("refresh")
    found = state(fh)
    assert (found["one"], found["two"]) == ((one.url, 1, None), (two.url, 1, None))
    assert "has 2 feeds" in found["several"][2]
    assert found["login"] == (urls["login"], 0, "not a feed: it is a web page")


def test_an_export_gives_back_what_was_imported(fh, web, blog, tmp_path):
    live = f'<outline text="C++ Tips" xmlUrl="{blog.url}" htmlUrl="https://tips.example/"/>'
    dead = f'<outline text="Gone &amp; co" xmlUrl="{web.url("/x")}" htmlUrl="https://x.example/"/>'
    opml = f"""<opml><body><outline text="Code">{live}<outline text="Old">{dead}</outline></outline>
        <outline text="Daily">{live}</outline></body></opml>"""
    (tmp_path / "in").write_text(opml)
    fh("import", tmp_path / "in")
    fh("refresh")
    given = read_feed_list(opml.encode()).feeds
    assert given[0].other_folders == ("Daily",)
    assert read_feed_list(fh("export").encode()).feeds == given
