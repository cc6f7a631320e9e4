from contextlib import closing, nullcontext

import pytest

from feedhost.actions import accounts
from feedhost.actions.accounts import CHAT_LINK_SECONDS, SignupRefused, Throttled
from feedhost.config import Config
from feedhost.config.duration import DAY
from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.readers import users

AL, NOW = "net/account:al", 1e9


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
    accounts.remove_user(conn, log_in(conn, True, "anyone"), NOW)
    with pytest.raises(SignupRefused, match="removed"):
        log_in(conn, True, "anyone")
    accounts.link_identity(conn, Config(), accounts.add_user(conn, "alan", None), "net/account:AL")
    assert log_in(conn, False, "off").name == "alan"
    assert not users.is_removed(conn, AL)


def test_a_clock_set_back_lengthens_no_throttle(conn):
    for _ in range(accounts.MOST_TRIES_AT_A_NAME_FROM_AN_ADDRESS):
        accounts.begin_try(conn, "al", "192.0.2.1", NOW)
    users.follow_clock(conn, 0, NOW - DAY, accounts.THROTTLE_SECONDS, CHAT_LINK_SECONDS)
    with pytest.raises(Throttled, match="in 15m"):
        accounts.begin_try(conn, "al", "192.0.2.1", NOW - DAY)
    accounts.begin_try(conn, "al", "192.0.2.1", NOW - DAY + accounts.THROTTLE_SECONDS)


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
