"""Hashes and checks the passwords that forms carry, off the reactor and within the throttles."""

from twisted.internet.defer import DeferredLock

from feedhost.actions import accounts
from feedhost.config.duration import MINUTE
from feedhost.problems import FeedhostError
from feedhost.store.readers import users
from feedhost.store.readers.users import User
from feedhost.threads import in_thread
from feedhost.web.context import RequestContext

_hashing = DeferredLock()  # one at a time, for each takes much memory


async def hashed(context: RequestContext) -> str:
    async with _hashing:
        return await in_thread(
            context.core.reactor, accounts.hash_password, context.field("password")
        )


async def logging_in(context: RequestContext) -> User | None:
    """The user whose name and password the form has."""
    name = context.field("name")
    user = await context.store.read(users.named, accounts.fold_name(name))
    throttles = accounts.login_throttles(name, context.client)
    return user if await _is_right(context, user, context.field("password"), throttles) else None


async def check_again(context: RequestContext) -> None:
    """That the user is still the one at this browser: by `current`, or a fresh login from chat."""
    user = context.user
    if not user.password:
        if not await context.load(accounts.is_fresh, context.token, context.now):
            minutes = accounts.FRESH_SECONDS // MINUTE
            raise FeedhostError("accounts.log_in_afresh", minutes=minutes)
    elif not await _is_right(
        context, user, context.field("current"), accounts.repeat_throttles(user)
    ):
        raise FeedhostError("web.wrong_current_password")


async def _is_right(
    context: RequestContext, user: User | None, password: str, throttles: accounts.Throttles
) -> bool:
    await context.store.write(accounts.begin_try, throttles, context.now)
    async with _hashing:
        if not await in_thread(context.core.reactor, accounts.is_password, user, password):
            return False
    await context.store.write(accounts.excuse_try, throttles)
    return True
