"""One request to a page: who makes it, what they sent, and the ways to answer."""

import hashlib
import hmac
import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from ipaddress import ip_network
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlencode

from klein import Klein
from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.threads import deferToThreadPool
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, NotFound
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header
from werkzeug.routing import IntegerConverter

from feedhost.actions.accounts import SESSION_SECONDS
from feedhost.model import FeedhostError
from feedhost.store import users
from feedhost.store.users import User
from feedhost.web.responses import Response
from feedhost.web.server import MAX_FORM_BYTES, path_prefix, plain_address
from feedhost.web.sidebar import Sidebar
from feedhost.web.templating import render

if TYPE_CHECKING:
    from feedhost.web.application import Application

log = logging.getLogger(__name__)

T = TypeVar("T")
Handler = Callable[..., Awaitable[Response]]

NOTICE_SECONDS = 30
MAX_UPLOAD_PARTS = 10
_NUMBER = "[0-9]{1,18}"  # fits a database's integer
_STALE_FORM = "this form has expired, or cookies are off; go back, reload the page and try again"


class _Id(IntegerConverter):
    regex = _NUMBER


router = Klein()
router.url_map.converters["int"] = _Id
router.url_map.merge_slashes = False


class Who(IntEnum):
    ANYONE = 0
    USERS = 1
    ADMINS = 2


def number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(_NUMBER, text) else None


class Visit:
    def __init__(self, application: "Application", request: Any) -> None:
        self.application = application
        self.core = application.core
        self.store = self.core.store
        self.now = self.core.now()
        self.request = request
        self.root = path_prefix(self.core.config)
        self.path = quote(b"/" + b"/".join(request.prepath + request.postpath))
        self.args = arguments(request)
        self.form: MultiDict[str, str] = MultiDict()
        self.files: MultiDict[str, FileStorage] = MultiDict()
        self.someone: User | None = None
        # Browsers share cookies among a host's ports, where other feedhosts may be.
        port = "" if self.core.config.web.url else getattr(request.getHost(), "port", "")
        self._cookie = f"feedhost{port}"
        self.token = self._get_cookie(self._cookie)

    @property
    def user(self) -> User:
        assert self.someone, "only pages for users have one"
        return self.someone

    @property
    def csrf(self) -> str:
        return hashlib.sha256(f"csrf {self.token}".encode()).hexdigest()[:32]

    @property
    def address(self) -> str:
        """Of the site, for links that are used elsewhere."""
        return (self.core.config.web.url or f"http://{self.header('host')}").rstrip("/")

    @property
    def here(self) -> str:
        return self.varied()

    def varied(self, path: str = "", **changes: object) -> str:
        """This page's address with other arguments, less the root."""
        args = {name: value for name, value in (self.args | changes).items() if value}
        return (path or self.path) + (f"?{urlencode(args)}" if args else "")

    @cached_property
    def client(self) -> str:
        """Who is asking, for the throttle. Only a nearby proxy is believed, about its own peer."""
        # Whoever comes through a Unix socket is on this machine.
        peer = plain_address(getattr(self.request.getClientAddress(), "host", "127.0.0.1"))
        forwarded = self.header("x-forwarded-for").rpartition(",")[2].strip()
        if self.core.config.web.url and peer.is_private:
            with suppress(ValueError):
                peer = plain_address(forwarded)
        return str(ip_network((int(peer), 64), strict=False) if int(peer) >> 32 else peer)

    def header(self, name: str) -> str:
        value: bytes = self.request.getHeader(name.encode()) or b""
        return value.decode(errors="replace")

    def field(self, name: str) -> str:
        return self.form.get(name, "")

    def numbers(self, name: str) -> set[int]:
        return {each for each in map(number, self.form.getlist(name)) if each is not None}

    def set_token(self, token: str) -> None:
        self.token = token
        self._set_cookie(self._cookie, token, SESSION_SECONDS)

    def redirect(self, to: str, notice: str = "") -> Response:
        """`to` may come from a form, so anything but a path of ours leads home."""
        if notice:
            self._set_cookie(f"{self._cookie}-notice", quote(notice[:300]), NOTICE_SECONDS)
        to = to if re.fullmatch(r"/(?![/\\])[!-~]*", to) else "/"
        return Response(status=303, headers={"Location": self.root + to})

    def back(self, notice: str = "") -> Response:
        """To the page of the form, unless a script sent it and stays there."""
        if self.header("x-requested-with"):
            return Response(status=204)
        return self.redirect(self.field("back"), notice)

    async def in_thread(self, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        reactor = self.core.reactor
        return await deferToThreadPool(reactor, reactor.getThreadPool(), work, *args, **kwargs)

    async def page(self, template: str, status: int = 200, **values: object) -> Response:
        """A page beside the user's sidebar."""
        values["notice"] = self.take_notice()
        return await self.store.read(
            lambda conn: self.draw(template, status, sidebar=self.sidebar(conn), **values)
        )

    async def lone_page(self, template: str, status: int = 200, **values: object) -> Response:
        """A page for someone who may not be logged in."""
        if not self.token:
            self.set_token(users.new_token())
        return await self.in_thread(self.draw, template, status, **values)

    def sidebar(self, conn: Connection) -> Sidebar:
        return Sidebar(conn, self.user, self.application.shelves)

    def draw(self, template: str, status: int = 200, **values: object) -> Response:
        """Never on the reactor's thread."""
        html = render(
            template, visit=self, root=self.root, now=self.now, user=self.someone, **values
        )
        return Response(html, status=status)

    def take_notice(self) -> str:
        if notice := self._get_cookie(f"{self._cookie}-notice"):
            self._set_cookie(f"{self._cookie}-notice", "", 0)
        return unquote(notice)

    async def identify(self) -> None:
        if self.token:
            self.someone = await self.store.read(users.of_session, self.token, self.now)

    async def read_form(self) -> None:
        kind, options = parse_options_header(self.header("content-type"))
        if kind == "multipart/form-data" and self.someone:
            parser = FormDataParser(
                max_form_memory_size=MAX_FORM_BYTES, max_form_parts=MAX_UPLOAD_PARTS
            )
            _, form, self.files = await self.in_thread(
                parser.parse, self.request.content, kind, None, options
            )
            self.form = MultiDict((k, v.replace("\0", "")) for k, v in form.items(multi=True))
        else:
            self.form = MultiDict(_pairs(self.request.content.read(MAX_FORM_BYTES)))
        ours = self.header("sec-fetch-site") in ("", "same-origin", "none")
        offered = self.field("csrf").encode()
        if not (ours and self.token and hmac.compare_digest(offered, self.csrf.encode())):
            raise Forbidden(_STALE_FORM)

    def _get_cookie(self, name: str) -> str:
        value: bytes = self.request.getCookie(name.encode()) or b""
        return value.decode(errors="replace")

    def _set_cookie(self, name: str, value: str, seconds: int) -> None:
        self.request.addCookie(
            name,
            value,
            path=self.root or "/",
            max_age=str(seconds),
            secure=self.address.startswith("https:"),
            httpOnly=True,
            sameSite="lax",
        )


def arguments(request: Any) -> dict[str, str]:
    return dict(_pairs(request.uri.partition(b"?")[2]))


def _pairs(encoded: bytes) -> list[tuple[str, str]]:
    pairs = parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True)
    return [(name, value.replace("\0", "")) for name, value in pairs]  # PostgreSQL has no NUL


def get(*paths: str, who: Who = Who.USERS) -> Callable[[Handler], Handler]:
    return _route("GET", paths, who)


def post(*paths: str, who: Who = Who.USERS) -> Callable[[Handler], Handler]:
    """The handler is called only with a form that came from one of our pages."""
    return _route("POST", paths, who)


def _route(method: str, paths: tuple[str, ...], who: Who) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        def endpoint(application: "Application", request: Any, **values: object) -> Any:
            visit = Visit(application, request)
            answering = Deferred.fromCoroutine(_answer(visit, handler, who, values))
            # Klein cancels what it is given when the browser leaves; a change must still finish.
            answer: Deferred[Response] = Deferred()
            answering.chainDeferred(answer)
            return answer

        for path in paths:
            router.route(path, methods=[method], endpoint=f"{method} {path}")(endpoint)
        return handler

    return add


async def _answer(visit: Visit, handler: Handler, who: Who, values: dict[str, object]) -> Response:
    posted = visit.request.method == b"POST"
    try:
        if "%00" in visit.path:
            raise BadRequest("that address has a character that none can have")
        await visit.identify()
        if who > Who.ANYONE and not visit.someone:
            if visit.header("x-requested-with"):
                raise Forbidden("you are no longer logged in")
            wanted = "/" if posted else visit.here
            return visit.redirect("/login" + (f"?{urlencode({'next': wanted})}" * (wanted != "/")))
        if who == Who.ADMINS and not visit.user.admin:
            raise Forbidden("this page is for admins")
        if posted:
            await visit.read_form()
        return await handler(visit, **values)
    except HTTPException as error:
        return await _refuse(visit, error)
    except FeedhostError as error:
        log.warning("a page failed: %s", error)
        return await _trouble(
            visit, 503, "Not just now", "the database failed; try again in a moment"
        )
    except CancelledError:
        return Response(status=503)
    except Exception:
        log.exception("the page %s failed unexpectedly", handler.__name__)
        return await _trouble(
            visit, 500, "Something broke", "this is a fault in feedhost; its log has the details"
        )


@router.handle_errors(HTTPException)
def _unrouted(self: Any, request: Any, failure: Any) -> Any:
    """Klein calls this as a method of the application."""
    return Deferred.fromCoroutine(_refuse(Visit(self, request), failure.value))


async def _refuse(visit: Visit, error: HTTPException) -> Response:
    usual = isinstance(error, NotFound) and error.description == NotFound.description
    text = "there is nothing at this address" if usual else error.description
    return await _trouble(visit, error.code or 400, error.name.capitalize(), text or "")


async def _trouble(visit: Visit, status: int, title: str, text: str) -> Response:
    return await visit.in_thread(visit.draw, "trouble.html", status, title=title, text=text)
