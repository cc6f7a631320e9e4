from types import SimpleNamespace

from twisted.internet.task import Clock

from feedhost.plugin_host.reporter import Reporter
from feedhost.problems import Problem


def reporter(told, **settings):
    services = SimpleNamespace(tell_owners=lambda notice: told.append(str(notice)))
    return Reporter("demo", Clock(), services, settings)


def waiting(room, why):
    return Problem("plugin_host.lines_waiting", {"room": room}, Problem.quoting(why))


def test_a_problem_is_told_once_for_its_code_and_subject():
    tell = reporter([]).tell
    assert tell(waiting("a", "offline"), about="a")
    assert not tell(waiting("a", "banned"), about="a")
    assert tell(waiting("b", "offline"), about="b")
    assert tell(Problem("plugin_host.misses_lines", {"room": "a"}), about="a")


def test_without_a_subject_any_other_fact_makes_it_new():
    tell = reporter([]).tell
    assert [tell(waiting("a", why)) for why in "xxy"] == [True, False, True]


def test_no_fact_at_any_depth_keeps_a_secret():
    told = []
    reporter(told, token="hunter2").tell(waiting("hunter2", "wrong token hunter2"))
    assert len(told) == 1 and "wrong token" in told[0] and "hunter2" not in told[0]
