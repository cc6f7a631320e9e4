"""The list of accounts, and each one's page. Whatever gives someone a way in asks the password."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection

from feedhost.actions import accounts, user_management
from feedhost.actions.errors import NotFound
from feedhost.actions.user_management import PasswordLink
from feedhost.language import N_, _, pgettext
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM
from feedhost.store.readers import identities, room_operators, users
from feedhost.store.readers.users import User
from feedhost.web.context import RequestContext
from feedhost.web.pages.admin.forms import Change, Question, ask, done, page, submit
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get, post

LIST = "/admin/accounts"
_ADMINS_CAN = N_("An admin runs every room, installs plugins, and can bar or remove you.")


@get(LIST, who=Who.ADMINS)
async def accounts_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    listed = await context.load(user_management.listing, context.now)
    return await page(context, "accounts", status, accounts=listed, **values)


@post(LIST, who=Who.ADMINS)
async def change_accounts(context: RequestContext) -> Response:
    return await submit(context, {"invite": _invite}, None, partial(accounts_page, context))


@get(f"{LIST}/<int:user_id>", who=Who.ADMINS)
async def account_page(
    context: RequestContext, user_id: int, status: int = 200, **values: object
) -> Response:
    def load(conn: Connection) -> dict[str, object]:
        user = _existing(conn, user_id)
        listed = user_management.listing(conn, context.now)
        return {
            "account": next(each for each in listed if each.user.id == user_id),
            "is_last": user_management.is_last_admin(conn, user),
            "operates": room_operators.rooms_of_user(conn, user.id, context.now),
        }

    return await page(context, "account", status, **await context.load(load), **values)


@post(f"{LIST}/<int:user_id>", who=Who.ADMINS)
async def change_account(context: RequestContext, user_id: int) -> Response:
    if not (user := await context.load(users.get, user_id)):
        return done(context, LIST, _("That account is removed."))
    return await submit(context, _CHANGES, user, partial(account_page, context, user_id))


def _existing(conn: Connection, user_id: int) -> User:
    if user := users.get(conn, user_id):
        return user
    raise NotFound("admin.no_such_account")


async def _write(
    context: RequestContext, user: User, change: Callable[[Connection, User], str]
) -> str:
    return await context.store.write(lambda conn: change(conn, _existing(conn, user.id)))


async def _show(context: RequestContext, link: PasswordLink) -> Response:
    return await page(context, "password_link", link=link)


async def _invite(context: RequestContext, subject: None) -> Response:
    name, admin = context.field("name"), bool(context.field("admin"))
    if admin:
        title = _("Invite {name} as an admin?").format(name=accounts.fold_name(name))
        await ask(context, Question(title, _("Invite"), [_(_ADMINS_CAN)], password=True))
    made = await context.store.write(user_management.invite, name, context.now, admin=admin)
    return await _show(context, made)


async def _reset(context: RequestContext, user: User) -> Response:
    if user.id == context.user.id:
        raise FeedhostError("accounts.own_reset")
    details = [_("Their password and any earlier link stop working, and they are logged out.")]
    title = _("Make {name} a link to choose a password?").format(name=user.name)
    await ask(context, Question(title, _("Make link"), details, password=True))
    made = await context.store.write(
        lambda conn: user_management.reset(conn, _existing(conn, user.id), context.now)
    )
    return await _show(context, made)


async def _bar(context: RequestContext, user: User) -> str:
    if user.id == context.user.id:
        await context.load(user_management.spare_last_admin, user)
        details = [_("You will be logged out, until another admin unbars you.")]
        await ask(
            context, Question(_("Bar yourself?"), pgettext("lock an account", "Bar"), details)
        )
    return await _write(context, user, user_management.bar)


async def _unbar(context: RequestContext, user: User) -> str:
    if user.admin:
        await ask(
            context,
            Question(
                _("Unbar {name}?").format(name=user.name),
                pgettext("unlock an account", "Unbar"),
                [_(_ADMINS_CAN)],
                password=True,
            ),
        )
    return await _write(context, user, user_management.unbar)


async def _promote(context: RequestContext, user: User) -> str:
    title = _("Make {name} an admin?").format(name=user.name)
    await ask(context, Question(title, _("Make admin"), [_(_ADMINS_CAN)], password=True))
    return await _write(context, user, user_management.promote)


async def _demote(context: RequestContext, user: User) -> str | Response:
    await context.load(user_management.spare_last_admin, user)
    if user.admin:
        details = [_("Only another admin, or the command line, can undo this.")]
        if user.room == CONSOLE_ROOM:
            details.append(_("They stop reading the operator's feeds, and give up their mixes."))
        await ask(
            context,
            Question(
                _("Make {name} a plain user?").format(name=user.name), _("Make plain user"), details
            ),
        )
    outcome = await _write(context, user, user_management.demote)
    return done(context, "/", outcome) if user.id == context.user.id else outcome


async def _link(context: RequestContext, user: User) -> str:
    config, typed = context.core.config, context.field("identity")
    identity = await context.load(user_management.checked_identity, config, typed)
    replaced = await context.load(identities.from_same_source, user.id, identity)
    if identity != replaced:
        details = []
        if other := await context.load(users.with_identity, identity):
            details.append(_("This takes it from the account {name}.").format(name=other.name))
        if replaced:
            details.append(_("{identity} will no longer open it.").format(identity=replaced))
        title = _("Let {identity} log in as {name}?").format(identity=identity, name=user.name)
        await ask(context, Question(title, pgettext("button", "Link"), details, password=True))
    return await _write(context, user, partial(user_management.link, config=config, typed=typed))


async def _unlink(context: RequestContext, user: User) -> str:
    identity = context.field("identity")
    return await _write(context, user, partial(user_management.unlink, identity=identity))


async def _remove(context: RequestContext, user: User) -> Response:
    await context.load(user_management.spare_last_admin, user)
    details = [
        _("Their flags and mixes go too, for good. Barring keeps them out and loses nothing.")
        if user.room == CONSOLE_ROOM
        else _(
            "Their subscriptions, flags and mixes go too, for good. "
            "Barring keeps them out and loses nothing."
        )
    ]
    await ask(context, Question(_("Remove {name}?").format(name=user.name), _("Remove"), details))
    return done(context, LIST, await user_management.remove(context.core, user.name))


_CHANGES: dict[str, Change[User]] = {
    "reset": _reset,
    "bar": _bar,
    "unbar": _unbar,
    "promote": _promote,
    "demote": _demote,
    "link": _link,
    "unlink": _unlink,
    "remove": _remove,
}
