"""gettext for templates.

A message is text, and its translation is escaped, unless the message has a tag of its own. The
values for its `%(name)s` places are escaped, and whole numbers are written as the language does.
"""

from functools import lru_cache
from html import escape

from jinja2 import Environment
from markupsafe import Markup

from feedhost import language
from feedhost.problems import FeedhostError, Problem
from feedhost.wording import language_name, number

_PROBLEMS = (Problem, FeedhostError)


def install(environment: Environment) -> None:
    """Jinja's own wrappers would trust every translation, and take four times as long."""
    environment.add_extension("jinja2.ext.i18n")
    environment.policies["ext.i18n.trimmed"] = True
    environment.newstyle_gettext = True  # type: ignore[attr-defined]
    environment.globals |= {"_": _, "gettext": _, "ngettext": ngettext, "pgettext": pgettext}
    environment.globals |= {
        "page_language": lambda: language_tag(language.current()),
        "languages": language.available,
    }
    environment.filters |= {
        each.__name__: each for each in (shown, number, language_name, language_tag)
    }
    environment.finalize = shown


def shown(value: object) -> object:
    """A problem's own `str` is English."""
    return value.shown() if isinstance(value, _PROBLEMS) else value


def language_tag(code: str) -> str:
    return code.replace("_", "-")


def _(message: str, /, **values: object) -> Markup:
    if values:
        return _filled(message, language._(message), values)
    return _without_values(language.current(), message)


@lru_cache(maxsize=2048)
def _without_values(code: str, message: str) -> Markup:
    return _filled(message, language._(message), {})


def pgettext(context: str, message: str, /, **values: object) -> Markup:
    return _filled(message, language.pgettext(context, message), values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> Markup:
    return _filled(singular, language.ngettext(singular, plural, count), {"num": count} | values)


def _filled(message: str, translation: str, values: dict[str, object]) -> Markup:
    html = _as_html(message, translation)
    if "%" not in html:
        return html
    return html % {name: number(v) if type(v) is int else shown(v) for name, v in values.items()}


@lru_cache(maxsize=4096)
def _as_html(message: str, translation: str) -> Markup:
    if "<" in message:
        return Markup(translation)
    return Markup(escape(translation, quote=False).replace('"', "&quot;"))
