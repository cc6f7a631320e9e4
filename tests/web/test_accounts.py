from contextlib import closing, nullcontext, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.actions import accounts, linking, user_management
from feedhost.actions.accounts import CHAT_LINK_SECONDS, SignupRefused, Throttled
from feedhost.config import ChatSettings, Config
from feedhost.config.duration import DAY
from feedhost.config.home import Home
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM
from feedhost.store.engine.database import Database
from feedhost.store.readers import identities, mixes, users

AL, NOW = "net/account:al", 1e9
CONFIG = Config(
    chat={
        "net": ChatSettings(url="irc://irc.test"),
        "work": ChatSettings(url="xmpp://bot@work.test"),
        "home": ChatSettings(url="matrix://bot@home.test"),
    }
)
THROTTLES = accounts.login_throttles("al", "192.0.2.1")


@pytest.fixture
def conn(tmp_path):
    with closing(Database(Home(tmp_path))) as database, database.write() as writing:
        yield writing


def log_in(conn, operator, signup):
    token = accounts.chat_token(conn, AL, operator, signup, NOW)
    return accounts.user_for_chat(conn, accounts.identity_of_token(conn, token, signup, NOW))


@pytest.mark.parametrize(
    ("signup", "let_in"), [("off", []), ("operators", [True]), ("anyone", [True, False])]
)
def test_the_setting_counts_when_a_link_is_asked_for_and_when_it_is_used(conn, signup, let_in):
    for operator in (True, False):
        expected = nullcontext() if operator in let_in else pytest.raises(SignupRefused, match=AL)
        with expected:
            accounts.chat_token(conn, AL, operator, signup, NOW)
        earlier = accounts.chat_token(conn, AL, operator, "anyone", NOW)
        with expected:
            assert accounts.identity_of_token(conn, earlier, signup, NOW) == AL
    assert log_in(conn, False, "anyone").id == log_in(conn, False, signup).id


def test_a_link_from_the_first_format_is_not_an_operators_and_cannot_be_made_one(conn):
    token = users.issue_ticket(conn, AL, NOW, CHAT_LINK_SECONDS)
    with pytest.raises(SignupRefused):
        accounts.identity_of_token(conn, token, "operators", NOW)
    assert accounts.identity_of_token(conn, f"operator-{token}", "operators", NOW) is None


def test_somebody_removed_stays_out_until_linked(conn):
    user_management.delete(conn, log_in(conn, True, "anyone"), NOW)
    with pytest.raises(SignupRefused, match="removed"):
        log_in(conn, True, "anyone")
    user_management.link(conn, accounts.add_user(conn, "alan", None), CONFIG, "net/account:AL")
    assert log_in(conn, False, "off").name == "alan"
    assert not identities.is_removed(conn, AL)


def test_a_clock_set_back_lengthens_no_throttle(conn):
    for _ in range(accounts.MOST_TRIES_AT_A_NAME_FROM_AN_ADDRESS):
        accounts.begin_try(conn, THROTTLES, NOW)
    users.follow_clock(conn, 0, NOW - DAY, accounts.THROTTLE_SECONDS, CHAT_LINK_SECONDS)
    with pytest.raises(Throttled, match="in 15m"):
        accounts.begin_try(conn, THROTTLES, NOW - DAY)
    accounts.begin_try(conn, THROTTLES, NOW - DAY + accounts.THROTTLE_SECONDS)


@pytest.mark.parametrize("jump", [-DAY, DAY])
def test_a_link_keeps_the_time_that_it_had_left(conn, jump):
    token, now = accounts.chat_token(conn, AL, True, "anyone", NOW), NOW + jump
    users.follow_clock(conn, jump, now, accounts.THROTTLE_SECONDS, CHAT_LINK_SECONDS)
    assert users.ticket(conn, token, now) and not users.ticket(conn, token, now + CHAT_LINK_SECONDS)
    users.follow_clock(conn, 0, now - DAY, accounts.THROTTLE_SECONDS, CHAT_LINK_SECONDS)
    assert not users.ticket(conn, token, now - DAY)


def test_a_login_under_a_wrong_date_ends_no_other_session(conn):
    user = log_in(conn, True, "anyone")
    token = users.open_session(conn, user.id, NOW, accounts.SESSION_SECONDS)
    users.open_session(conn, user.id, NOW + 400 * DAY, accounts.SESSION_SECONDS)
    assert users.of_session(conn, token, NOW)


@pytest.mark.parametrize(
    ("typed", "outcome"),
    [
        (" NET/account:Al ", "net/account:al"),
        ("work/Al@Work.test", "work/al@work.test"),
        ("home/@Al:home.test", "home/@Al:home.test"),
        ("nett/account:al", "no [chat.nett]; its networks are: home, net, work"),
        ("net/al", "is like net/account:alice"),
        ("work/account:al", "is like work/alice@example.org"),
        ("net/mask:al!*@*", "a chat identity is like"),
        ("account:al", "a chat identity is like"),
    ],
)
def test_an_identity_is_spelled_as_its_network_does(conn, typed, outcome):
    try:
        assert user_management.checked_identity(conn, CONFIG, typed) == outcome
    except FeedhostError as error:
        assert outcome in str(error) and " " in outcome


def test_moving_an_identity_names_who_loses_it_and_ends_only_the_sessions_that_it_opened(conn):
    al, bo = log_in(conn, True, "anyone"), accounts.add_user(conn, "bo", "hash")
    from_chat = accounts.open_session(conn, al, NOW, AL)
    by_password = accounts.open_session(conn, al, NOW)
    said = user_management.link(conn, bo, CONFIG, AL)
    assert "taken from the account al. That ends 1 session" in said
    assert users.of_session(conn, by_password, NOW) and not users.of_session(conn, from_chat, NOW)

    from_chat = accounts.open_session(conn, bo, NOW, AL)
    user_management.link(conn, users.get(conn, bo.id), CONFIG, AL)
    assert users.of_session(conn, from_chat, NOW)
    user_management.link(conn, users.get(conn, bo.id), CONFIG, None)
    assert not users.of_session(conn, from_chat, NOW)


def test_a_barred_account_has_no_way_in(conn):
    al = log_in(conn, True, "anyone")
    session = accounts.open_session(conn, al, NOW, AL)
    link = user_management.reset(conn, al, NOW).token
    chat = accounts.chat_token(conn, AL, True, "anyone", NOW)
    user_management.bar(conn, al)
    assert not users.of_session(conn, session, NOW) and not users.of_password_link(conn, link, NOW)
    for way_in in (
        lambda: accounts.identity_of_token(conn, chat, "anyone", NOW),
        lambda: accounts.open_session(conn, al, NOW),
        lambda: user_management.reset(conn, users.get(conn, al.id), NOW),
    ):
        with pytest.raises(FeedhostError, match="barred"):
            way_in()


def test_a_link_for_a_password_lapses_and_only_the_newest_works(conn):
    first, second = (user_management.invite(conn, "Bo", NOW).token for _ in range(2))
    assert not users.of_password_link(conn, first, NOW)
    assert not users.of_password_link(conn, second, NOW + user_management.LINK_SECONDS)
    accounts.set_password(conn, users.of_password_link(conn, second, NOW), "hash")
    assert not users.of_password_link(conn, second, NOW)
    with pytest.raises(FeedhostError, match="already"):
        user_management.invite(conn, "bo", NOW)


def test_a_demoted_admin_keeps_nothing_of_the_operators(conn):
    ada = accounts.add_user(conn, "ada", "hash", admin=True)
    mixes.save(conn, mixes.Mix("planet", "Planet", user_id=ada.id))
    user_management.demote(conn, ada, force=True)
    assert not users.of_room(conn, CONSOLE_ROOM) and mixes.get(conn, "planet").user_id is None


def remove(conn, user):
    user_management.bar(conn, user)
    user_management.delete(conn, user, NOW)


CHANGES = [
    *(user_management.bar, user_management.unbar, remove),
    *(user_management.promote, user_management.demote),
    lambda conn, user: user_management.link(conn, user, CONFIG, AL),
    lambda conn, user: user_management.link(conn, user, CONFIG, None),
    lambda conn, user: user_management.link(conn, user, CONFIG, "work/al@work.test"),
    lambda conn, user: user_management.unlink(conn, user, AL),
    lambda conn, user: linking.unlink(conn, user.id, CONFIG, AL, ""),
]


@given(steps=st.lists(st.tuples(st.sampled_from(CHANGES), st.sampled_from("abc")), max_size=12))
def test_no_run_of_changes_leaves_no_admin_who_can_log_in(conn, steps):
    with closing(conn.begin_nested()):
        accounts.add_user(conn, "a", "hash", admin=True)
        user_management.link(conn, accounts.add_user(conn, "b", None, admin=True), CONFIG, AL)
        accounts.add_user(conn, "c", None)
        for change, name in steps:
            with suppress(FeedhostError), conn.begin_nested():
                change(conn, accounts.existing(conn, name))
            assert any(user_management.can_log_in(conn, each) for each in users.admins(conn))
