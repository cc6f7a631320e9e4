"""A made-up language in which every marked string is ⟦ŵŕíţţéñ ļíķé ţĥíš⟧.

So plain Latin letters are a string that was missed, or somebody's own text. It passes for
Ukrainian, which has three plural forms, and dates and units in another script.
"""

import re
import string

import pytest
from babel.messages.catalog import Catalog

from feedhost import language
from feedhost.catalogue import forms_of
from scripts import catalogues

PSEUDO = "uk"
KEPT = re.compile(r"(\{[^{}]*\}|%\(\w+\)s|%%|<[^<>]*>|&#?\w+;|`[^`]*`)")
ACCENTED = str.maketrans(
    string.ascii_letters, "áƀçďéƒĝĥíĵķļɱñóƥʠŕšţúṽŵẋýžÁƁÇĎÉƑĜĤÍĴĶĻṀÑÓƤǪŔŠŢÚṼŴẊÝŽ"
)


def disguised(english):
    parts = KEPT.split(english)
    parts[::2] = [part.translate(ACCENTED) for part in parts[::2]]
    return f"⟦{''.join(parts)}⟧"


def write(source, folder):
    """Makes the catalogue of the core, or of a plugin, in `folder`."""
    catalog = Catalog(PSEUDO, fuzzy=False)
    for message in catalogues.extracted(source):
        if message.id:
            forms = [disguised(form) for form in forms_of(message.id)]
            text = (*forms, forms[1]) if message.pluralizable else forms[0]
            catalog.add(message.id, text, context=message.context)
    catalogues.write(folder / f"{PSEUDO}.po", catalog)


def english_in(text):
    """The words in plain letters, outside backticks."""
    return re.findall(r"(?<!\w)[A-Za-z]{2,}(?!\w)", re.sub("`[^`]*`", "", text))


@pytest.fixture(scope="session")
def pseudo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    write(catalogues.CORE, folder)
    return folder


@pytest.fixture
def pseudo(pseudo_folder, monkeypatch):
    """The language's code. It is on offer here, and in daemons that are started afterwards."""
    monkeypatch.setenv(language.MORE_LOCALES, str(pseudo_folder))
    language.reload()
    yield PSEUDO
    language.reload()
