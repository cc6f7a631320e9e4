"""Whose language applies, and that no catalogue can break a sentence."""

import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest_twisted import ensureDeferred
from twisted.internet import reactor
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.internet.threads import deferToThread

from feedhost import language, wording
from feedhost.catalogue import Catalogue
from feedhost.language import _, current, negotiate, speaking
from feedhost.problems import FeedhostError, Problem
from feedhost.threads import in_thread
from tests.pseudo_locale import disguised, english_in


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code, text=""):
        (tmp_path / f"{code}.po").write_text(text)
        language.reload()

    monkeypatch.setenv(language.MORE_LOCALES, str(tmp_path))
    yield install
    language.reload()


@ensureDeferred
async def test_a_language_belongs_to_the_task_that_chose_it():
    async def background():
        at_once = current()
        await deferLater(reactor, 0)
        return at_once, current()

    async def other_room():
        with speaking("fr"):
            await deferLater(reactor, 0)
            return current()

    with speaking("de"):
        task, other = Deferred.fromCoroutine(background()), Deferred.fromCoroutine(other_room())
        assert await deferLater(reactor, 0, current) == "en"
        assert await deferToThread(current) == "en"
        assert await in_thread(reactor, current) == "de"
        assert (await task, await other, current()) == (("en", "en"), "fr", "de")
        with speaking("es"):
            assert current() == "es"
        assert current() == "de"
    assert current() == "en"


def test_a_problem_is_english_but_where_it_is_shown(pseudo):
    def make():
        cause = Problem("actions.too_many_passwords", {"wait": "3m"})
        return FeedhostError(
            "changing.failed_without", cause, what=Problem("changing.the_password")
        )

    english = make()
    with speaking(pseudo):
        error = make()
        assert f"{error}" == str(error.problem) == str(english)
        stored = msgspec.json.encode(error.problem)
        assert stored == msgspec.json.encode(english.problem)
        shown = msgspec.json.decode(stored, type=Problem).shown()
    assert "try again in 3m; the password of" in str(english)
    assert "3 хв" in shown and not english_in(shown)


def test_a_problem_has_plural_forms(pseudo):
    def after(seconds):
        return Problem("net.timed_out", {"seconds": seconds}).shown()

    assert [after(1), after(21)] == ["timed out after 1 second", "timed out after 21 seconds"]
    with speaking(pseudo):
        assert after(21) == disguised("timed out after 21 second")


def test_the_first_language_that_there_is_wins(install):
    install("pt_BR")
    install("it")
    assert negotiate(["tlh", "PT-br", "it"]) == "pt_BR"
    assert negotiate(["it-CH"]) == "it"
    assert negotiate(["en-GB", "it"]) == "en"
    assert negotiate(["*", "", "../it"]) is None


def test_numbers_and_lists_follow_the_language():
    assert (wording.number(1234.5, 1), wording.listed("abc", "or")) == ("1,234.5", "a, b or c")
    with speaking("de"):
        assert (wording.number(1234.5, 1), wording.listed("abc", "or")) == (
            "1.234,5",
            "a, b oder c",
        )
        assert (wording.weekday(1, "tue"), wording.spelt_length("3h")) == ("Dienstag", "3 Std.")


@pytest.mark.parametrize(
    "text", ["nonsense", 'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=open(n);\\n"']
)
def test_a_broken_catalogue_leaves_english(install, text, caplog):
    install("it", text)
    with speaking("it"):
        assert _("Resumed.") == "Resumed."
    assert "it.po" in caplog.text


def test_a_catalogue_as_windows_saves_it_and_a_browser_names_it(install):
    install("pt-BR", '\ufeffmsgid "Resumed."\r\nmsgstr "Retomado."\r\n')
    with speaking(negotiate(["pt-br"])):
        assert (_("Resumed."), wording.number(12345)) == ("Retomado.", "12.345")


def test_a_link_ends_at_a_space_in_each_language():
    link = "https://a.example/f.xml"
    with speaking("ja"):
        assert wording.joined([link, "一", link], "; ") == f"{link} ；一；{link}"
        assert wording.full_stop(link) == f"{link} 。"
        assert wording.weekday(0, "mon") == "月曜日"
    with speaking("fr"):
        assert wording.joined([link, "un"], "; ") == f"{link} ; un"


@given(st.lists(st.sampled_from([*"{}%!:.[]0rs ", "{name}", "%(name)s", "name"])).map("".join))
def test_no_translation_fails_to_be_filled_in(translation):
    catalogue = Catalogue()
    catalogue._forms = {(None, english): (translation,) for english in ("{name}", "%(name)s")}
    catalogue.gettext("{name}").format(name="x")
    catalogue.gettext("%(name)s") % {"name": "x"}
    assert catalogue.ngettext("{name}", "{name}s", 2) == "{name}s"


def test_english_imports_no_babel():
    code = """if True:
        import sys
        from feedhost import language, wording
        from feedhost.commands import builtin
        from feedhost.problems import Problem
        with language.speaking(language.negotiate(["en"])):
            wording.counted("{count} a", "{count} b", 2), wording.listed("ab", "or")
            Problem("actions.too_many_passwords", {"wait": "3m"}).shown()
        sys.exit("babel" in sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
