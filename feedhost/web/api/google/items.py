"""Lists of items: as ids, as JSON and as Atom."""

from collections.abc import Mapping, Sequence
from functools import partial

from sqlalchemy import Connection

from feedhost.actions import app_syncs
from feedhost.actions.app_syncs import Page
from feedhost.formats.syndication import Article, Publication, write_atom
from feedhost.problems import FeedhostError
from feedhost.store.readers.app_feeds import followed, of_items
from feedhost.store.readers.app_syncs import save
from feedhost.web.api.base import Call, Part, json_response
from feedhost.web.api.google import identifiers, shapes, streams
from feedhost.web.api.google.form import Form
from feedhost.web.api.google.streams import READING_LIST
from feedhost.web.responses import Response

USUAL_ITEMS = 20
USUAL_IDS = 10_000
MOST_ON_A_PAGE = 100_000  # with a continuation for the rest
MOST_IN_ATOM = 5000  # which is made in one piece, and has no continuation
MOST_HTML_IN_ATOM = 32_000_000  # characters


async def list_ids(call: Call, form: Form) -> Response:
    page = await _page(call, form, form.get("s") or READING_LIST, USUAL_IDS)
    refs = [{"id": str(each)} for each in page.ids]
    return json_response({"itemRefs": refs, **_continuation(page)})


async def stream_contents(call: Call, form: Form, stream: str | None, as_freshrss: bool) -> None:
    stream = stream or form.get("s") or READING_LIST
    page = await _page(call, form, stream, USUAL_ITEMS)
    await _send(call, stream, page.ids, _continuation(page), as_freshrss)


async def contents(call: Call, form: Form, as_freshrss: bool) -> None:
    """Of the items named, less any that is gone or is not the user's."""
    ids = sorted(identifiers.item_ids(form.some("i")), reverse=form.get("r") != "o")
    await _send(call, READING_LIST, ids, {}, as_freshrss)


async def atom(call: Call, form: Form, stream: str | None) -> Response:
    """What newsboat's `feedhq` source reads."""
    if (form.number("n") or 0) > MOST_IN_ATOM:
        raise FeedhostError("google_reader.atom_too_long", most=MOST_IN_ATOM)
    stream = stream or READING_LIST
    page = await _page(call, form, stream, USUAL_ITEMS)
    feeds = await call.load(of_items, call.user, page.ids)
    articles: list[Article] = []

    async def add(part: Part) -> bool:
        articles.extend(await call.in_turn(lambda: [shapes.article(feeds, *each) for each in part]))
        return sum(len(each.html) for each in articles) < MOST_HTML_IN_ATOM

    await call.for_each_part(page.ids, add)
    publication = Publication(
        f"tag:google.com,2005:reader/{stream}",
        await _title(call, stream),
        call.address,
        articles,
        int(call.now),
        atom_address=_own_address(call),
    )
    return Response(await call.in_turn(partial(write_atom, publication)), "application/atom+xml")


async def _page(call: Call, form: Form, stream: str, usual: int) -> Page:
    most = min(form.number("n") or usual, MOST_ON_A_PAGE)

    def read(conn: Connection) -> tuple[str | None, Page]:
        wanted = streams.wanted(conn, call.user, stream, form, most, call.now)
        return wanted.scope, app_syncs.page(conn, call.user, call.token.id, wanted)

    scope, page = await call.load(read)
    if scope and page.sync:
        await call.core.store.write(save, call.token.id, scope, page.sync)
    return page


def _continuation(page: Page) -> dict[str, str]:
    """An id, where an offset would skip items as those before it are marked."""
    return {"continuation": str(page.ids[-1])} if page.more else {}


async def _send(
    call: Call, stream: str, ids: Sequence[int], more: Mapping[str, str], as_freshrss: bool
) -> None:
    feeds = await call.load(of_items, call.user, ids) if ids else {}
    head = {
        "direction": "ltr",
        "id": stream,
        "title": await _title(call, stream),
        "self": [{"href": _own_address(call)}],
        "alternate": [{"href": call.address, "type": "text/html"}],
        "updated": int(call.now),
        "author": call.user.name,
        **more,
    }
    # The two servers differ in this name, and PyPI's google-reader fails on an item with both.
    shape = partial(shapes.item_json, feeds, "href" if as_freshrss else "url")
    await call.send_items(head, "items", ids, shape)


def _own_address(call: Call) -> str:
    path = call.request.path.decode(errors="replace")
    return f"{call.address}/reader/{path.partition('/reader/')[2]}"


async def _title(call: Call, text: str) -> str:
    if (stream := identifiers.stream(text)).kind != "feed":
        return stream.name
    return streams.feeds_named(await call.load(followed, call.user), [stream.name])[0].title
