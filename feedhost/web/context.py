"""One request to a page: who makes it, what they sent, and the ways to answer."""

import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import quote, unquote, urlencode

import msgspec
from sqlalchemy import Connection
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from feedhost.actions.accounts import SESSION_SECONDS
from feedhost.actions.core import Core
from feedhost.actions.errors import Forbidden
from feedhost.actions.sidebar import Sidebar
from feedhost.actions.view_making import ViewMaker
from feedhost.language import negotiate, speaking
from feedhost.store.readers import users
from feedhost.store.readers.unread_counts import UnreadCounts
from feedhost.store.readers.users import User
from feedhost.threads import in_thread
from feedhost.web import csrf
from feedhost.web.addresses import client_of, path_prefix, session_cookie
from feedhost.web.arguments import MAX_FORM_BYTES, arguments, form_pairs, number
from feedhost.web.browser_language import VARY, browser_language
from feedhost.web.media.links import MediaLinks
from feedhost.web.media.proxy import MediaProxy
from feedhost.web.mix_cache import MixCache
from feedhost.web.page_queue import PageQueue
from feedhost.web.responses import WITHOUT_PROXY, Response, accepts_gzip
from feedhost.web.templating import render

T = TypeVar("T")
P = ParamSpec("P")

NOTICE_SECONDS = 30
MAX_UPLOAD_PARTS = 10


class RequestContext:
    def __init__(
        self,
        request: Any,
        core: Core,
        unread_counts: UnreadCounts,
        mix_cache: MixCache,
        queue: PageQueue,
        media_proxy: MediaProxy,
        view_maker: ViewMaker,
    ) -> None:
        self.media_proxy = media_proxy
        self.view_maker = view_maker
        self.core = core
        self.mix_cache = mix_cache
        self.queue = queue
        self._unread_counts = unread_counts
        self.store = self.core.store
        self.now = self.core.now()
        self.request = request
        self.root = path_prefix(self.core.config)
        self.path = quote(b"/" + b"/".join(request.prepath + request.postpath))
        self.args = arguments(request)
        self.form: MultiDict[str, str] = MultiDict()
        self.files: MultiDict[str, FileStorage] = MultiDict()
        self.someone: User | None = None
        self.language = browser_language(request)  # until the user is known
        self.undo = ""  # where the notice's Undo button posts, once the notice is taken
        self._cookie = session_cookie(request, core.config)
        self.token = self._get_cookie(self._cookie)

    @property
    def user(self) -> User:
        assert self.someone, "only pages for users have one"
        return self.someone

    @cached_property
    def csrf(self) -> str:
        return csrf.new_token(self.token)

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
        return client_of(self.request, self.core.config)

    @cached_property
    def media(self) -> MediaLinks:
        return self.media_proxy.links(self.user.id)

    @property
    def page_headers(self) -> dict[str, str]:
        return {"Vary": VARY} | ({} if self.core.config.web.media_proxy else WITHOUT_PROXY)

    def header(self, name: str) -> str:
        value: bytes = self.request.getHeader(name.encode()) or b""
        return value.decode(errors="replace")

    def field(self, name: str) -> str:
        return self.form.get(name, "")

    def numbers(self, name: str) -> set[int]:
        return {each for each in map(number, self.form.getlist(name)) if each is not None}

    def set_token(self, token: str) -> None:
        self.token = token
        self.csrf = csrf.new_token(token)
        self._set_cookie(self._cookie, token, SESSION_SECONDS)

    def redirect(self, to: str, notice: str = "", undo: str = "") -> Response:
        """With `undo`, the notice has a button that posts to that path."""
        if notice:
            value = quote(f"{undo}\n{notice[:300]}")
            self._set_cookie(f"{self._cookie}-notice", value, NOTICE_SECONDS)
        return Response(status=303, headers={"Location": self.root + (_own_path(to) or "/")})

    def back(self, notice: str = "") -> Response:
        """To the page of the form, unless a script sent it and stays there."""
        if self.header("x-requested-with"):
            return Response(status=204)
        return self.redirect(self.field("back"), notice)

    def json(self, value: object, kind: str = "application/json") -> Response:
        return Response(msgspec.json.encode(value), kind)

    async def page(self, template: str, status: int = 200, **values: object) -> Response:
        """A page beside the user's sidebar."""
        values["notice"] = self.take_notice()
        return await self.render(template, status, sidebar=await self.load(self.sidebar), **values)

    async def page_without_sidebar(
        self, template: str, status: int = 200, **values: object
    ) -> Response:
        """A page for someone who may not be logged in."""
        if not self.token:
            self.set_token(users.new_token())
        return await self.render(template, status, **values)

    def sidebar(self, conn: Connection) -> Sidebar:
        return Sidebar(conn, self.user, self._unread_counts)

    async def load(
        self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Read from the database. One user has one of its reader threads at most."""
        async with self.queue.turns[self._asker]:
            return await self.store.read(work, *args, **kwargs)

    async def render(self, template: str, status: int = 200, **values: object) -> Response:
        values |= {"context": self, "root": self.root, "now": self.now, "user": self.someone}
        # Another site could choose a search, and learn what is beside it from the page's size.
        may_compress = self._is_our_own and accepts_gzip(self.request)

        def rendered() -> Response:
            page = Response(render(template, **values), status=status, headers=self.page_headers)
            return page.compressed() if may_compress else page

        with speaking(self.language):
            response = await self.in_turn(rendered)
        if self.someone and "text/html" in self.header("accept"):  # a person, and not a program
            self.media_proxy.icons.fetch_wanted()
        return response

    async def in_turn(self, work: Callable[[], T]) -> T:
        return await self.queue.render(self._asker, work)

    def list_turn(self) -> AbstractAsyncContextManager[None]:
        return self.queue.list_turn(self._asker)

    @property
    def _is_our_own(self) -> bool:
        """False if the browser says that another site made the request."""
        return self.header("sec-fetch-site") in ("", "same-origin", "none")

    @property
    def _asker(self) -> str:
        return f"user {self.someone.id}" if self.someone else self.client

    def take_notice(self) -> str:
        if notice := self._get_cookie(f"{self._cookie}-notice"):
            self._set_cookie(f"{self._cookie}-notice", "", 0)
        undo, _, notice = unquote(notice).partition("\n")
        self.undo = _own_path(undo)
        return notice

    async def identify(self) -> None:
        await self.media_proxy.load()
        if self.token:
            user = await self.store.read(users.of_session, self.token, self.now)
            # A page that is still open after its user logged out does not act for the next one.
            if user and self.header("x-feedhost-user") in ("", str(user.id)):
                self.someone = user
                if user.language:
                    self.language = negotiate([user.language]) or self.language

    async def read_form(self) -> None:
        kind, options = parse_options_header(self.header("content-type"))
        if kind == "multipart/form-data" and self.someone:
            parser = FormDataParser(
                max_form_memory_size=MAX_FORM_BYTES, max_form_parts=MAX_UPLOAD_PARTS
            )
            _, form, self.files = await in_thread(
                self.core.reactor, parser.parse, self.request.content, kind, None, options
            )
            self.form = MultiDict((k, v.replace("\0", "")) for k, v in form.items(multi=True))
        else:
            self.form = MultiDict(form_pairs(self.request.content.read(MAX_FORM_BYTES)))
        if not (self._is_our_own and csrf.is_valid(self.field("csrf"), self.token)):
            raise Forbidden("web.stale_form")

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


def _own_path(text: str) -> str:
    """It may come from a form or a cookie, so anything but a path of ours gives nothing."""
    return text if re.fullmatch(r"/(?![/\\])[!-~]*", text) else ""
