"""Webhooks from forges and scripts, as feeds."""

import json
import re
from collections.abc import Callable
from hashlib import sha256

from feedhost.sdk import Plugin, PluginError, WebRequest, WebResponse

from . import gitea, github, gitlab, plain, signatures
from .bodies import Json, Refusal, json_object, unwrapped
from .events import Event, Ignored, Repository
from .items import item_of
from .waiting import WaitingList

plugin = Plugin()
plugin.feeds(chosen="hooks")

LARGEST_PAYLOAD = 25 * 2**20  # GitHub and GitLab send none larger
# These differ when a repository's, an organisation's and an app's webhooks tell of one event.
ABOUT_THE_WEBHOOK = ("installation", "organization", "enterprise")

Check = Callable[[WebRequest, str], None]
Read = Callable[[str, Json], tuple[Repository, Event]]
# By the header that names the event. Forgejo and Gitea send GitHub's too, so it is tried last.
FORGES: dict[str, tuple[Check, Read]] = {
    "x-forgejo-event": (signatures.check_gitea, gitea.read),
    "x-gitea-event": (signatures.check_gitea, gitea.read),
    "x-gitlab-event": (signatures.check_gitlab, gitlab.read),
    "x-github-event": (signatures.check_github, github.read),
}

hooks = plugin.settings.get("hooks", {})
waiting = WaitingList(plugin)
if hooks:
    plugin.timer(2)(waiting.emit_due)


@plugin.self_check
def check_hooks() -> None:
    for name in hooks:
        _secret(name)
        if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
            raise PluginError(f"{name!r} cannot name a feed: use letters, digits, _, . and -")
        if [other.lower() for other in hooks].count(name.lower()) > 1:
            raise PluginError(f"two hooks would share the feed {name.lower()}")


@plugin.web("/*", methods="POST", max_body=LARGEST_PAYLOAD)
def receive(request: WebRequest) -> str | WebResponse:
    hook = request.path.strip("/")
    try:
        return _receive(hook, request) + "\n"
    except Ignored as why:
        return f"ignored: {why}\n"
    except Refusal as refusal:
        headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
        return WebResponse(f"{refusal}\n", refusal.status, headers=headers)


def _receive(hook: str, request: WebRequest) -> str:
    if hook not in hooks:
        raise Refusal("no such hook: the address ends in a name from [plugins.forge.hooks]", 404)
    secret = _secret(hook)  # the settings may have changed since the self-check
    header = next((each for each in FORGES if each in request.headers), None)
    if header is None:
        signatures.check_bearer(request, secret)
        item, private = plain.read(request)
        plugin.emit(hook, [item], title=hook, private=private)
        return "stored"

    check, read = FORGES[header]
    check(request, secret)
    name, payload = request.headers[header], json_object(unwrapped(request.body))
    try:
        repository, event = read(name, payload)
        item = item_of(event, _id(event, repository, payload), repository, hook)
    except (LookupError, TypeError, AttributeError) as error:
        raise Refusal(f"this is not the payload of a {name} event: {error!r}") from None
    if event.part_of:
        waiting.add(hook, f"{repository.link} {event.part_of}", item, repository.private)
        return f"stored: it is announced in a few seconds, unless the {event.part_of} is"
    plugin.emit(hook, [item], title=hook, private=repository.private)
    if event.whole:
        waiting.cancel(hook, f"{repository.link} {event.whole}")
    return "stored"


def _secret(hook: str) -> str:
    secret = hooks[hook]
    if not isinstance(secret, str) or not secret.strip():
        raise PluginError(f'the hook {hook} needs a secret: {hook} = "a long random text"')
    return secret


def _id(event: Event, repository: Repository, payload: Json) -> str:
    """Not the delivery's id: no signature covers that, and Gitea's replay makes a new one."""
    told = {key: value for key, value in payload.items() if key not in ABOUT_THE_WEBHOOK}
    identity = [repository.link, event.key] if event.key else told
    return sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]
