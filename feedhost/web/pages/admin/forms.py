"""How every form of Admin is answered: with its outcome, its mistake, or a question first."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from msgspec import Struct

from feedhost.actions.accounts import Throttled
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.model import shortened
from feedhost.problems import FeedhostError
from feedhost.store.engine.database import StoreError
from feedhost.web import passwords
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import Handler
from feedhost.web.templating import sentence

T = TypeVar("T")

# Is given what the page is about, and returns the sentence to show on it, or another answer.
Change = Callable[[RequestContext, T], Awaitable[str | Response]]

LONGEST_OUTCOME = 300  # what a redirect carries


class Question(Struct, frozen=True):
    title: str
    button: str
    details: list[str]
    password: bool = False

    @property
    def digest(self) -> str:
        """A yes counts only for the words that were shown."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


class _Unanswered(Exception):
    def __init__(self, question: Question, problem: FeedhostError | None = None) -> None:
        self.question, self.problem = question, problem


async def ask(context: RequestContext, question: Question) -> None:
    """Returns only if the form says yes to it. Otherwise the question becomes the answer."""
    if context.field("confirmed") != question.digest:
        raise _Unanswered(question)
    try:
        if question.password:
            await passwords.check_again(context)
    except StoreError:
        raise
    except FeedhostError as error:
        raise _Unanswered(question, error) from None


async def submit(
    context: RequestContext, changes: Mapping[str, Change[T]], subject: T, page_again: Handler
) -> Response:
    """Makes the change that the field `do` names."""
    if not (change := changes.get(context.field("do"))):
        raise Forbidden("admin.no_such_change")
    try:
        outcome = await change(context, subject)
    except _Unanswered as unanswered:
        problem = unanswered.problem
        status = 429 if isinstance(problem, Throttled) else 403 if problem else 200
        return await page(context, "question", status, asked=unanswered.question, problem=problem)
    except (StoreError, Forbidden, NotFound):
        raise
    except FeedhostError as error:
        return await page_again(status=422, problem=error)
    return outcome if isinstance(outcome, Response) else done(context, context.here, outcome)


def done(context: RequestContext, path: str, outcome: str) -> Response:
    return context.redirect(path, shortened(sentence(outcome), LONGEST_OUTCOME))


async def page(context: RequestContext, name: str, status: int = 200, **values: object) -> Response:
    """An outcome stays at the top, since it can be too long for the reader's passing notice."""
    values |= {"outcome": context.take_notice(), "notice": ""}
    sidebar = await context.load(context.sidebar)
    return await context.render(f"admin/{name}.html", status, sidebar=sidebar, **values)
