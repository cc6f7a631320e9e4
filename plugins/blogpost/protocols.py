"""The two ways to make a post. Each returns where it is, or raises `PluginError`."""

import xmlrpc.client
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple
from urllib.parse import urlencode, urljoin
from xml.parsers.expat import ExpatError

from feedhost.sdk import Plugin, PluginError
from feedhost.sdk import gettext as _

CAUSE_LENGTH = 150


class Post(NamedTuple):
    blog: str
    title: str
    link: str
    comment: str
    publish: bool


def by_micropub(plugin: Plugin, blog: dict[str, Any], post: Post) -> str:
    headers = {"Authorization": f"Bearer {blog['token']}", "Accept": "application/json"}
    form = {
        "h": "entry",
        "name": post.title,
        "bookmark-of": post.link,
        "content": post.comment or post.title,
        "post-status": "published" if post.publish else "draft",
    }
    response = plugin.fetch(
        blog["url"],
        headers=headers | {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"},
        body=urlencode(form).encode(),
    )
    if response.status not in (201, 202):
        cause = ", " + _("where Micropub answers 201") if response.ok else ""
        with suppress(PluginError, LookupError, TypeError, AttributeError):
            refusal = response.json()
            cause = f" ({refusal.get('error_description') or refusal['error']})"
        answered = _("it answered HTTP {status}").format(status=response.status)
        raise PluginError(answered + cause[:CAUSE_LENGTH])
    where = urljoin(response.url, response.headers.get("location", "/"))
    if post.publish or _is_draft(plugin, blog["url"], headers, where):
        return where
    doubt = _("(the blog does not confirm that it is a draft, so look whether it is public)")
    return f"{where} {doubt}"


def _is_draft(plugin: Plugin, endpoint: str, headers: dict[str, str], where: str) -> bool:
    """Drafts are an extension, and a server that lacks it publishes the post without a word."""
    query = ("&" if "?" in endpoint else "?") + urlencode({"q": "source", "url": where})
    try:
        source = plugin.fetch(endpoint + query, headers=headers).json()
        return "draft" in source["properties"]["post-status"]
    except (PluginError, LookupError, TypeError):
        return False


def by_metaweblog(plugin: Plugin, blog: dict[str, Any], post: Post) -> str:
    html = f'<p><a href="{escape(post.link)}">{escape(post.title)}</a></p>'
    html += f"\n<p>{escape(post.comment)}</p>" if post.comment else ""
    # Blogs print a title as HTML too.
    content = {"title": escape(post.title, quote=False), "description": html}
    account = str(blog.get("blog_id", 1)), str(blog["user"]), str(blog["password"])
    call = xmlrpc.client.dumps((*account, content, post.publish), "metaWeblog.newPost")
    response = plugin.fetch(blog["url"], headers={"Content-Type": "text/xml"}, body=call.encode())
    try:
        (number,), method = xmlrpc.client.loads(response.body.lstrip())
    except xmlrpc.client.Fault as fault:
        raise PluginError(str(fault.faultString)[:CAUSE_LENGTH]) from None
    except (ExpatError, xmlrpc.client.Error, ValueError, TypeError, LookupError):
        number = method = None
    if method or not response.ok or not isinstance(number, str | int):
        raise PluginError(
            _("its answer (HTTP {status}) is not MetaWeblog's").format(status=response.status)
        )
    return _("post {number}").format(number=str(number)[:CAUSE_LENGTH])
