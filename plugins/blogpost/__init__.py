"""Lets an owner blog about an item. A post is a draft unless they say `publish`."""

from functools import reduce
from typing import Any

from feedhost.sdk import Call, Plugin, PluginError, Rights
from feedhost.sdk import gettext as _

from .protocols import Post, by_metaweblog, by_micropub

plugin = Plugin()

USAGE = "[publish] [BLOG] LINK|last COMMENT, or again"


@plugin.command("post", usage=USAGE, rights=Rights.OWNER)
def post(call: Call) -> str:
    """Post an item to your blog with a comment, as a draft unless you say publish."""
    unsent = f"unsent {call.identity or call.sender}"
    if call.text.lower() == "again":
        if not (kept := plugin.state.get(unsent)):
            raise PluginError(_("no post of yours is waiting to be sent again"))
        entry = Post(*kept)
    else:
        entry = _compose(call)
    blog = _blogs().get(entry.blog, {})
    plugin.state.set(unsent, entry)
    try:
        if "url" in blog and "token" in blog:
            outcome = by_micropub(plugin, blog, entry)
        elif {"url", "user", "password"} <= blog.keys():
            outcome = by_metaweblog(plugin, blog, entry)
        else:
            raise PluginError(_("it needs url, and either token, or user and password"))
    except PluginError as error:
        failed = _(
            "{blog} did not confirm the post: {problem}. "
            'If it is not there, "post again" sends it once more'
        )
        raise PluginError(failed.format(blog=entry.blog, problem=str(error).rstrip("."))) from None
    plugin.state.delete(unsent)
    done = _("Published on {blog}") if entry.publish else _("Saved a draft on {blog}")
    return f"{done.format(blog=entry.blog)}: {outcome}"


def _blogs() -> dict[str, dict[str, Any]]:
    blogs = {name.lower(): blog for name, blog in plugin.settings.items()}
    if not blogs:
        raise PluginError(_("no blog is set up: add [plugins.blogpost.NAME] to feedhost.toml"))
    return blogs


def _compose(call: Call) -> Post:
    blogs, words = _blogs(), call.text.split()
    publish, name = False, None
    while words and (word := words[0].lower()) in ("publish", *blogs):
        publish, name = (True, name) if word == "publish" else (publish, word)
        del words[0]
    if not words or not ("://" in words[0] or words[0].lower() == "last"):
        raise PluginError(_("say post {usage}").format(usage=USAGE))
    if name is None and len(blogs) > 1:
        names = reduce(lambda a, b: _("{first} or {second}").format(first=a, second=b), blogs)
        raise PluginError(_("name the blog before the link: {names}").format(names=names))
    if words[0].lower() == "last":
        if call.room is None:
            raise PluginError(_("last means a room's newest item; in private, give the link"))
        item = next(iter(plugin.search("", room=call.room, limit=1)), None)
    else:
        item = plugin.item(words[0].strip("<>"))
    if not (item and item.link):
        raise PluginError(_("there is no such item: give the link that was announced"))
    name = name or next(iter(blogs))
    return Post(name, item.title or item.link, item.link, " ".join(words[1:]), publish)
