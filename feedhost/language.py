"""The language of whoever is being answered. Logs and the command line never set one."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import NullTranslations

ENGLISH = "en"

_current: ContextVar[str] = ContextVar("language", default=ENGLISH)


def current() -> str:
    return _current.get()


@contextmanager
def speaking(language: str) -> Iterator[None]:
    before = _current.set(language)
    try:
        yield
    finally:
        _current.reset(before)


def _(message: str) -> str:
    return catalogue(current()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return catalogue(current()).ngettext(singular, plural, count)


def pgettext(context: str, message: str) -> str:
    return catalogue(current()).pgettext(context, message)


def N_(message: str) -> str:
    """Marks a constant for the translators. It goes through `_` where it is shown."""
    return message


@cache
def catalogue(language: str) -> NullTranslations:
    return NullTranslations()
