"""A plugin's own catalogues, `locales/CODE.po`, in the language of whoever it is answering."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from feedhost.catalogue import USAGE_WORD, Catalogue

_ENGLISH = Catalogue()
_current: ContextVar[Catalogue] = ContextVar("catalogue", default=_ENGLISH)


def gettext(message: str) -> str:
    """In a command or a listener, in the language of its room. Anywhere else, as it is."""
    return _current.get().gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    """As `gettext`, in the form that goes with `count`."""
    return _current.get().ngettext(singular, plural, count)


def usage(text: str) -> str:
    return re.sub(USAGE_WORD, lambda word: _current.get().pgettext("usage", word[0]), text)


@contextmanager
def speaking(module: str, language: str) -> Iterator[None]:
    before = _current.set(_ENGLISH if language == "en" else _catalogue(module, language))
    try:
        yield
    finally:
        _current.reset(before)


@cache
def _catalogue(module: str, language: str) -> Catalogue:
    """`pt.po` serves for `pt_BR` if there is no `pt_BR.po`."""
    folder = sys.modules[module].__path__[0]
    for code in (language, language.partition("_")[0]):
        if os.path.isfile(path := f"{folder}/locales/{code}.po"):  # noqa: PTH113
            try:
                return Catalogue(path)
            except Exception as error:
                print(f"cannot read locales/{code}.po, so English is used: {error}", flush=True)
    return _ENGLISH
