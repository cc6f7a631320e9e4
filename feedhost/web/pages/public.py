"""What needs no login: mixes, the items behind a fold, and the static files."""

from feedhost.actions import public, user_mixes
from feedhost.actions.errors import NotFound
from feedhost.web.arguments import number
from feedhost.web.context import RequestContext
from feedhost.web.publishing import FORMS, render_mix
from feedhost.web.responses import Response
from feedhost.web.routing import NO_PAGE, Who, get
from feedhost.web.templating import STATIC

FOLD_PAGE = 100


@get("/mix/<name>", "/mix/<name>/<any(embed):form>", who=Who.ANYONE)
async def mix(context: RequestContext, name: str, form: str = "page") -> Response:
    stem, _, suffix = name.rpartition(".")
    if form == "page" and suffix in FORMS and stem:
        name, form = stem, suffix
    cached = context.mix_cache.current
    found = await context.load(user_mixes.readable, context.someone, name)

    def render(posts: list[public.Post]) -> Response:
        response = render_mix(context, found, form, posts)
        return response.reusable() if found.public else response

    return await context.mix_cache.response(
        context.request, found, cached, lambda posts: context.in_turn(lambda: render(posts))
    )


@get("/mix/<name>/", who=Who.ANYONE)
async def mix_with_slash(context: RequestContext, name: str) -> Response:
    return context.redirect(context.varied(context.path.removesuffix("/")))


@get("/more/<token>", who=Who.ANYONE)
async def more(context: RequestContext, token: str) -> Response:
    start = number(context.args.get("start")) or 0
    page = await context.load(public.folded, token, start, FOLD_PAGE)
    rest = start + FOLD_PAGE if page.total > start + FOLD_PAGE else None
    return await context.render("more.html", folded=page, rest=rest)


@get("/static/<name>", who=Who.ANYONE)
async def static(context: RequestContext, name: str) -> Response:
    if name not in STATIC:
        raise NotFound(NO_PAGE)
    return STATIC[name]
