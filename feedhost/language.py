"""The language of whoever is being answered.

A language belongs to the task that chose it with `speaking`. Every other task, timer and thread
speaks English, even one that this task started, unless it is handed the language by `carried`.
What is logged, stored or given to a program is never passed through `_`, and `str` of a problem
is always English.
"""

import logging
import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar, Token
from functools import cache
from pathlib import Path
from typing import ParamSpec, TypeVar

from feedhost.catalogue import Catalogue

P = ParamSpec("P")
T = TypeVar("T")

ENGLISH = "en"
MORE_LOCALES = "FEEDHOST_LOCALES"  # names a folder of catalogues besides the shipped ones

_chosen: ContextVar["speaking | None"] = ContextVar("language", default=None)


class speaking:
    """`with speaking("de"):` words what this task says in German."""

    _token: Token["speaking | None"]

    def __init__(self, language: str | None) -> None:
        self._language = language or ENGLISH

    def __enter__(self) -> None:
        self._token = _chosen.set(self)

    def __exit__(self, *error: object) -> None:
        self._let_go()

    def _let_go(self) -> bool:
        """Tasks and timers inherit a copy of the context, where its tokens are refused."""
        try:
            _chosen.reset(self._token)
        except (ValueError, RuntimeError):
            return False
        return True

    def _for_this_task(self) -> str:
        if self._language == ENGLISH or not self._let_go():
            return ENGLISH
        self.__enter__()
        return self._language


def current() -> str:
    chosen = _chosen.get()
    return chosen._for_this_task() if chosen else ENGLISH


def carried(function: Callable[P, T]) -> Callable[P, T]:
    """A plain function that speaks this task's language in whichever thread it is called."""
    language = current()

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with speaking(language):
            return function(*args, **kwargs)

    return call


def _(message: str) -> str:
    return catalogue(current()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return catalogue(current()).ngettext(singular, plural, count)


def pgettext(context: str, message: str) -> str:
    return catalogue(current()).pgettext(context, message)


def npgettext(context: str, singular: str, plural: str, count: int) -> str:
    return catalogue(current()).npgettext(context, singular, plural, count)


def N_(message: str) -> str:
    """Marks a constant for the translators. It goes through `_` where it is shown."""
    return message


def available() -> list[str]:
    """English, and the code of each catalogue: `de`, `pt_BR`."""
    return [ENGLISH, *sorted(_files().keys() - {ENGLISH})]


def negotiate(wanted: Iterable[str]) -> str | None:
    """The first of these tags that there is a catalogue for. `de-AT` finds `de`."""
    known = {code.lower(): code for code in available()}
    for tag in wanted:
        parts = tag.strip().lower().replace("-", "_").split("_")[:4]
        for length in range(len(parts), 0, -1):
            if found := known.get("_".join(parts[:length])):
                return found
    return None


@cache
def catalogue(language: str) -> Catalogue:
    path = None if language == ENGLISH else _files().get(language)
    try:
        return Catalogue(path)
    except Exception as error:
        logging.getLogger(__name__).warning("Cannot read %s, so English is used: %s", path, error)
        return Catalogue()


@cache
def _files() -> dict[str, Path]:
    shipped = Path(__file__).with_name("locales")
    folders = shipped, Path(os.environ.get(MORE_LOCALES) or shipped)
    return {path.stem.replace("-", "_"): path for each in folders for path in each.glob("*.po")}


def reload() -> None:
    """Looks for catalogues again."""
    _files.cache_clear()
    catalogue.cache_clear()
