"""The lists of plugins, and each one's page. New code or a permission asks for the password."""

from functools import partial

from sqlalchemy import Connection

from feedhost.actions import (
    plugin_info,
    plugin_installing,
    plugin_offers,
    plugin_permissions,
    plugin_servers,
    plugins,
)
from feedhost.actions.errors import NotFound
from feedhost.actions.plugin_offers import NotOnOffer
from feedhost.actions.plugin_updates import Update
from feedhost.language import _, pgettext
from feedhost.plugin_host.permissions import NETWORK, describe
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import choices, installs
from feedhost.store.plugins.installs import Install, Policy
from feedhost.updates.versions import described
from feedhost.web.context import RequestContext
from feedhost.web.pages.admin import plugin_settings
from feedhost.web.pages.admin.forms import Change, Question, ask, done, page, submit
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get, post
from feedhost.wording import joined

LIST = "/admin/plugins"


@get(LIST, who=Who.ADMINS)
async def plugins_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    def load(conn: Connection) -> dict[str, object]:
        return {
            "plugins": plugins.listing(conn),
            "servers": plugin_servers.listing(conn, context.core.config),
            "troubles": [*plugins.server_errors(conn), *plugin_permissions.confinement_notes(conn)],
        }

    values |= await context.load(load)
    return await page(context, "plugins", status, crashes=_crashes(context), **values)


@post(LIST, who=Who.ADMINS)
async def change_plugins(context: RequestContext) -> Response:
    return await submit(context, {"check": _check}, None, partial(plugins_page, context))


@get("/admin/new-plugin", who=Who.ADMINS)
async def offers_page(context: RequestContext) -> Response:
    """A page of its own, since it waits for the update servers."""
    return await page(context, "offers", offers=await plugin_offers.available(context.core))


@get(f"{LIST}/<name>", who=Who.ADMINS)
async def plugin_page(
    context: RequestContext, name: str, status: int = 200, **values: object
) -> Response:
    install = await _installed(context, name)

    def load(conn: Connection) -> dict[str, object]:
        return {
            "install": install,
            "listed": next((each for each in plugins.listing(conn) if each.name == name), None),
            "skipped": installs.refused(conn, name),
            "typed_keys": choices.of(conn, name).typed.keys(),
        }

    values |= await context.load(load)
    info = await _info(context, name, None if install else context.args.get("server"))
    takes_any = install is not None and described(install).settings is None
    fields = plugin_settings.fields(info, context.core.config, takes_any)
    crash = _crashes(context).get(name)
    return await page(
        context, "plugin", status, info=info, fields=fields, crash=crash, may=describe, **values
    )


@post(f"{LIST}/<name>", who=Who.ADMINS)
async def change_plugin(context: RequestContext, name: str) -> Response:
    return await submit(context, _CHANGES, name, partial(plugin_page, context, name))


async def _info(context: RequestContext, name: str, server: str | None) -> plugin_info.Info:
    try:
        return await plugin_info.info(context.core, name, server)
    except NotOnOffer as error:
        raise NotFound(error.problem) from None


def _crashes(context: RequestContext) -> dict[str, Problem]:
    """As this daemon has seen them."""
    return {each.name: each.trouble for each in context.core.plugins.status() if each.trouble}


async def _installed(context: RequestContext, name: str) -> Install | None:
    return (await context.load(installs.everything)).get(name)


async def _check(context: RequestContext, nothing: None) -> str:
    """What the daemon does every `updates.interval`, so it needs no password."""
    outcomes = await Update(context.core).run()
    updated = [each.text for each in outcomes if each.state == "updated"]
    if any(each.state not in ("updated", "current") for each in outcomes):
        return joined([*updated, _("Checked; not everything is up to date")], ". ")
    return joined(updated, ". ") or _("Everything is up to date")


async def _install(context: RequestContext, name: str) -> Response:
    """With `seen`, the newest version takes the place of that one, even after a rollback."""
    core, path, server = context.core, f"{LIST}/{name}", context.args.get("server")
    present = await _installed(context, name)
    if present and present.digest != context.field("seen"):
        return done(
            context,
            path,
            _("{name} {version} is installed").format(name=name, version=present.version),
        )
    offer = (await plugin_offers.find(core, name, present, server))[0]
    grants = [_("It asks to {action}.").format(action=describe(each)) for each in offer.permissions]
    details = [
        _("It comes from {source}.").format(source=plugin_offers.source_in_words(offer).shown())
    ]
    details += grants or [_("It asks for no permission.")]
    title = _("Install {name} {version}?").format(name=name, version=offer.version)
    await ask(context, Question(title, _("Install"), details, True))
    return done(context, path, str(await plugin_installing.install(core, name, server)))


async def _update(context: RequestContext, name: str) -> str:
    seen = await context.load(installs.get, name)
    if not seen.available:
        return _("{name} is at {version}").format(name=name, version=seen.version)
    details = [
        _("It will be allowed to {action}.").format(action=describe(each))
        for each in (seen.asks or "").split()
    ]
    title = _("Update {name} from {old} to {new}?").format(
        name=name, old=seen.version, new=seen.available
    )
    await ask(context, Question(title, pgettext("button", "Update"), details, password=True))
    outcomes = await Update(context.core, [name]).run()
    said = joined((each.text for each in outcomes), ". ")
    if not any(each.state in ("updated", "current") for each in outcomes):
        raise FeedhostError(Problem.quoting(said))
    return said


async def _roll_back(context: RequestContext, name: str) -> str:
    seen, with_state = await context.load(installs.get, name), bool(context.field("state"))
    if seen.digest != context.field("seen") or not (seen.previous or seen.snapshot):
        return _("{name} is at {version}").format(name=name, version=seen.version)
    if with_state:
        details = [_("What it has stored since the update is lost.")]
        title = _("Put the state of {name} back as it was before the update?").format(name=name)
        await ask(context, Question(title, _("Roll back"), details))
    return str(await plugins.rollback(context.core, name, with_state))


async def _set_policy(context: RequestContext, name: str) -> str:
    if context.field("policy") not in list(Policy):
        raise FeedhostError("admin.no_such_change")
    await context.store.write(plugins.set_policy, name, Policy(context.field("policy")))
    return _("Saved")


async def _remove(context: RequestContext, name: str) -> Response:
    if not await _installed(context, name):
        return done(context, LIST, _("{name} is removed").format(name=name))
    details = [_("Its state and settings are kept, in case it is installed again.")]
    await ask(context, Question(_("Remove {name}?").format(name=name), _("Remove"), details))
    return done(context, LIST, await plugins.remove(context.core, name))


async def _allow(context: RequestContext, name: str) -> str:
    details = [_("It may then {action}.").format(action=describe(NETWORK))]
    title = _("Let {name} use the network?").format(name=name)
    await ask(context, Question(title, _("Allow"), details, password=True))
    return str(await plugin_permissions.allow(context.core, name, NETWORK))


async def _deny(context: RequestContext, name: str) -> str:
    permission = context.field("permission")
    try:
        return str(await plugin_permissions.deny(context.core, name, permission))
    except FeedhostError as error:
        if error.code != "plugins.never_allowed":
            raise
        return _("{name} does not have {permission}").format(name=name, permission=permission)


_CHANGES: dict[str, Change[str]] = {
    "install": _install,
    "update": _update,
    "rollback": _roll_back,
    "policy": _set_policy,
    "remove": _remove,
    "allow": _allow,
    "deny": _deny,
    "set": plugin_settings.set_,
    "unset": plugin_settings.unset,
}
