"""One language's translations, read from a gettext `.po` file."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from io import BytesIO
from os import PathLike

# What stands for a value in a command's usage. The rest of it is typed as it is.
USAGE_WORD = r"\b[A-Z]{2,}\b"

_PERCENT = re.compile(r"%(?:\(\w+\)s|%)?")


class Catalogue:
    """Gives the English for whatever it lacks, or could not be filled in."""

    def __init__(self, path: str | PathLike[str] | None = None) -> None:
        self._forms: dict[tuple[str | None, str], tuple[str, ...]] = {}
        self._form_for: Callable[[int], int] = lambda count: count != 1
        if path is not None:
            self._read(path)

    def gettext(self, message: str) -> str:
        return self.pgettext(None, message)

    def ngettext(self, singular: str, plural: str, count: int) -> str:
        return self.npgettext(None, singular, plural, count)

    def pgettext(self, context: str | None, message: str) -> str:
        forms = self._forms.get((context, message))
        return forms[0] if forms and _fits(forms[0], message) else message

    def npgettext(self, context: str | None, singular: str, plural: str, count: int) -> str:
        try:
            form = self._forms[context, singular][self._form_for(count)]
        except (LookupError, ArithmeticError):
            form = ""
        if _fits(form, plural):
            return form
        return singular if count == 1 else plural

    def _read(self, path: str | PathLike[str]) -> None:
        from gettext import c2py

        from babel.messages.pofile import read_po

        with open(path, "rb") as file:  # noqa: PTH123 (pathlib would slow a plugin's start)
            lines = BytesIO(file.read().removeprefix(BOM_UTF8))
        messages = read_po(lines, ignore_obsolete=True, abort_invalid=True)
        self._form_for = c2py(messages.plural_expr)
        for message in messages:
            if message.id and message.string and not message.fuzzy:
                self._forms[message.context, forms_of(message.id)[0]] = forms_of(message.string)


def forms_of(text: str | list[str] | tuple[str, ...]) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text)


def placeholders(text: str) -> set[str]:
    """Those of `str.format` and of `%`. A stray brace or percent sign counts as one."""
    from string import Formatter

    try:
        named = {
            f"{{{name}!{conversion}:{spec}}}"
            for _, name, spec, conversion in Formatter().parse(text)
            if name is not None
        }
    except ValueError:
        named = {"{"}
    return named | set(_PERCENT.findall(text)) - {"%%"}


def _fits(translation: str, english: str) -> bool:
    return bool(translation) and placeholders(translation) <= placeholders(english)
