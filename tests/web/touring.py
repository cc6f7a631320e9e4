"""A site whose own texts are all in Greek, and a visitor who tries every link and button of it."""

import re
from urllib.parse import parse_qs, urlsplit

import lxml.html

from tests.e2e.harness import Blog
from tests.updates.publishing import Publisher
from tests.web.site import PASSWORD, Site

# The names that have to be in Latin letters, what is typed as it stands, and a server's own words.
NAMES = re.compile(
    r"\b(ada|bob|echo|console|Echoes|UTC|network|template|app|"
    r"on, 2h, daily|default|tag(?=:)|Not Found|zz\w*)\b"
)
_TOURED = re.compile(r"/(?!/|media/|admin/plugins/(?!echo))")  # one plugin stands for all
TYPED = {
    **dict.fromkeys(("title", "folder", "new-name", "query", "what", "filter", "q"), "γέφυρα"),
    **dict.fromkeys(("password", "current"), PASSWORD),
    "name": "zzname",
}
_RICH = """<rss version="2.0" xmlns:georss="http://www.georss.org/georss"><channel><title>Ράδιο</title>
<item><title>Παλίρροια</title><link>https://www.youtube.com/watch?v=aaaaaaaaaaa</link>
<category>θάλασσα</category><comments>{0}</comments><georss:point>1 2</georss:point>
<enclosure url="{0}1" type="audio/wav" length="1500000"/><description>Λόγια.</description></item>
<item><guid>1</guid></item></channel></rss>"""
_SETTINGS = """permissions = ["network"]
[settings.zzlist]
type = "list"
default = []
[settings.zztable]
type = "table"
default = {}
[settings.zzsecret]
type = "secret"
default = ""
"""


def greek_site(fh, web, tmp_path):
    """With ada, its admin, who has feeds, folders, a mix and a plugin."""
    site, publisher = Site(fh), Publisher(tmp_path, web)
    publisher.publish("", _SETTINGS)
    fh.configure(updates=publisher.settings)
    blog = Blog(web, title="Νέα", posts=())
    blog.publish(*(f"Γέφυρα {n}" for n in range(45)), text="Λόγια.")
    ada = site.start().admin()
    site.user("bob")
    radio = web.serve("/radio", _RICH.format(web.url("/")))
    for url, name in (blog.url, "zznews"), (radio, "zzradio"), (web.url("/gone"), "zzgone"):
        web.serve("/gone", "<rss><channel><title>Τέλος</title></channel></rss>")
        fh("add", url, "--name", name)
    web.serve("/gone", status=404)
    fh.attempt("refresh", "zzgone")
    feeds = ada.get("/subscriptions").find("//input[@name='feed']/@value")
    ada.post("/subscriptions", do="move", folder="Πόλη", feed=feeds[0])
    ada.post("/new-mix", name="zzmix", title="Μείγμα", cap=50, public="on", feed=feeds)
    fh("plugin", "install", "echo")
    site.more = Blog(web, "/more", "Άλλα", ["Ένα"])
    site.more.posts[0]["text"] = "Λόγια."
    site.more.save()
    return site, ada


def kind_of(address):
    """Addresses of one kind show the same words."""
    url = urlsplit(address)
    return re.sub(r"\d{2,}", "0", url.path), *sorted(parse_qs(url.query))


def links(page):
    return [each for each in page.find("//a/@href") if _TOURED.match(each)]


def buttons(page, **typed):
    """For each button of a form that posts: its address, and its fields empty and filled in."""
    for form in lxml.html.fromstring(page.text).xpath("//form[@method='post']"):
        fields = dict(form.form_values())
        filled = dict(fields)
        for each in form.xpath(".//input[@name][not(@type='hidden' or @type='radio')]"):
            value = each.get("value") or (TYPED | typed).get(each.name)
            filled |= {each.name: value} if value else {}
        for button in form.xpath(".//button[not(@aria-hidden)]"):
            own = {button.get("name"): button.get("value")} if button.get("name") else {}
            yield form.action.partition("#")[0], fields | own, filled | own
