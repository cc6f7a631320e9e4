"""A cut feed, as `feedhost parse` shows it and as polling takes it."""

from tests.e2e.conftest import blog, fh, web  # noqa: F401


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
