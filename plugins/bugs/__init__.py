"""Bug numbers in talk, and trackers as feeds."""

import re
import time
from datetime import timedelta
from urllib.parse import urlsplit

from feedhost.sdk import Address, Call, Document, Plugin, PluginError
from feedhost.sdk import gettext as _

from .bugzilla import Bugzilla
from .gitea import Gitea
from .github import GitHub
from .gitlab import GitLab
from .tracker import Bug, Tracker

plugin = Plugin()

KINDS: dict[str, type[Tracker]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
    "forgejo": Gitea,
    "bugzilla": Bugzilla,
}
PUBLIC_SITES = {
    "https://github.com": "github",
    "https://gitlab.com": "gitlab",
    "https://codeberg.org": "forgejo",
}
MOST_IN_A_LINE = 3
QUIET_SECONDS = 120  # before a room hears of the same bug, or the same trouble, again
MOST_PAGES = 20
OVERLAP = timedelta(hours=1)  # for clocks that differ

_MENTION = re.compile(
    r"(?:(?<![^\s(\[,;])([#!])|\b(?:bug|issue) #?)([1-9]\d{0,7})(?![\w-]|\.\d)", re.I
)
_said: dict[tuple[str, str], float] = {}


@plugin.listener(r"(?i)([#!]|\b(bug|issue) )\d", chosen="rooms")
def mentioned(call: Call) -> list[str]:
    tracker, lines = _of_room(call), []
    named = dict.fromkeys((sign or "#") + number for sign, number in _MENTION.findall(call.text))
    for name in [name for name in named if name[0] in tracker.SIGNS][:MOST_IN_A_LINE]:
        try:
            if _is_fresh(call, name) and (bug := _look_up(tracker, name)):
                lines.append(bug.line)
        except PluginError as error:
            del _said[call.reply_to, name]
            if _is_fresh(call, "trouble"):
                lines.append(
                    _("Cannot look up {name}: {problem}.").format(name=name, problem=error)
                )
            break
    return lines


@plugin.command("bug", usage="NUMBER")
def bug(call: Call) -> str:
    """Show a bug from this room's tracker. Saying #123 does the same."""
    if not (given := re.fullmatch(r"([#!]?)([0-9]{1,8})", call.text)):
        raise PluginError(_("give a bug's number, as in: bug 123"))
    name = (given[1] or "#") + given[2]
    found = _look_up(_of_room(call), name)
    return found.line if found else _("There is no {name} that I may see.").format(name=name)


@plugin.claim(r"^https?://[^?]+/((issues|-/work_items|-/merge_requests)/?|buglist\.cgi)(\?|$)")
def follow(address: Address) -> Document | None:
    tracker = _tracker(address.url, address.trusted, address.headers)
    if tracker is None:
        return None
    if address.last_read is None:
        tracker.check_filters()
    bugs: list[Bug] = []
    for count, page in enumerate(tracker.pages(), 1):
        bugs += page
        if not address.last_read or (page and page[-1].created < address.last_read - OVERLAP):
            break
        if count == MOST_PAGES:
            plugin.tell_owners(f"only the newest {len(bugs)} bugs of {tracker.title} were read")
            break
    items = {bug.link: bug.item for bug in bugs if bug.is_wanted}
    return Document(list(items.values()), tracker.title, address.url)


def _look_up(tracker: Tracker, name: str) -> Bug | None:
    get = tracker.get_merge_request if name[0] == "!" else tracker.get
    return get(int(name[1:]))


def _is_fresh(call: Call, topic: str) -> bool:
    now = time.monotonic()
    for old in [key for key, when in _said.items() if when < now - QUIET_SECONDS]:
        del _said[old]
    return _said.setdefault((call.reply_to, topic), now) is now


def _of_room(call: Call) -> Tracker:
    url = call.room and plugin.choice("rooms", call.room)
    if not isinstance(url, str):
        raise PluginError(_("this room has no tracker; [plugins.bugs.rooms] gives it one"))
    if tracker := _tracker(url, trusted=True):
        return tracker
    unknown = _("say what kind of tracker {host} is, in [plugins.bugs.sites]")
    raise PluginError(unknown.format(host=urlsplit(url).hostname))


def _tracker(url: str, trusted: bool, headers: dict[str, str] | None = None) -> Tracker | None:
    """A feed signs in by its own `headers` alone, since anyone may follow the bare address.

    The sites in settings may be on a private network, so they need `trusted`.
    """
    sites = {site: {"kind": kind} for site, kind in PUBLIC_SITES.items()}
    for site, settings in plugin.settings.get("sites", {}).items() if trusted else ():
        site = site.rstrip("/").lower()
        given = {"kind": settings} if isinstance(settings, str) else settings
        sites[site] = sites.get(site, {}) | given
    for site in sorted(sites, key=len, reverse=True):
        if f"{url.lower()}/".startswith(f"{site}/"):
            kind = KINDS.get(sites[site].get("kind", "").lower())
            if kind is None:
                wrong = _("the kind of {site} must be one of {kinds}")
                raise PluginError(wrong.format(site=site, kinds=", ".join(KINDS)))
            if headers is None:
                token = sites[site].get("token")
                headers = {kind.HEADER: f"{kind.SCHEME} {token}".strip()} if token else {}
            tracker = kind(plugin, url[: len(site)], url[len(site) :], headers)
            return tracker if tracker.is_whole else None
    return None
