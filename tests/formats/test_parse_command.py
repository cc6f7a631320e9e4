"""Cut and compressed feeds, as `feedhost parse` shows them."""

import gzip

from feedhost.net.limits import MAX_BODY
from tests.e2e.conftest import blog, fh, web  # noqa: F401


def test_a_gzip_file_is_read_within_the_limit(fh, blog, tmp_path):  # noqa: F811
    file = tmp_path / "feed.xml.gz"
    file.write_bytes(gzip.compress(blog.xml().encode()))
    assert fh.json("parse", file)[0]["title"] == "Town news"
    file.write_bytes(gzip.compress(b" " * (MAX_BODY + 1), 1))
    assert "larger than" in fh.fails("parse", file)


def test_an_unfinished_item_is_shown_but_not_stored(fh, web, blog, tmp_path):  # noqa: F811
    fh("add", blog.url)
    blog.publish("Second", "Third")
    whole = blog.xml()
    cut = tmp_path / "cut.xml"
    cut.write_text(whole[: whole.index("Some text.", whole.index("Second")) + 4])
    web.serve(blog.path, cut.read_text())

    items = fh.json("parse", cut)[0]["items"]
    shown = [(item["title"], item["summary"], item.get("unfinished")) for item in items]
    assert shown == [("Third", "Some text.", None), ("Second", None, True)]
    assert fh("parse", cut).splitlines()[-1].endswith("(unfinished)")
    fh("refresh", "--all")
    assert [item["title"] for item in fh.json("search", "second OR third")] == ["Third"]

    blog.save()
    fh("refresh", "--all")
    assert [item["summary"] for item in fh.json("search", "second")] == ["Some text."]
