"""Several identities on one account, and who may make an account through the provider."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from feedhost.actions import accounts, linking, room_access, sign_on, user_management
from feedhost.actions.accounts import NoAccount, SignupRefused
from feedhost.config import Config, WebSettings
from feedhost.config.settings import OidcSettings
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.readers import identities, room_operators, sign_on_attempts, users
from feedhost.store.readers.room_operators import RoomOperator
from tests.web.test_accounts import AL, CONFIG, NOW, conn, log_in

__all__ = ["conn"]

WORK = "work/al@work.test"
OIDC = OidcSettings(issuer="https://id.test", client_id="feedhost")
AT_PROVIDER = identities.at_provider(OIDC.issuer, "7")


@pytest.fixture
def al(conn):
    user = log_in(conn, True, "anyone")
    linking.link(conn, user, WORK)
    return user


def test_rooms_follow_each_identity(conn, al):
    rooms = {AL: Room.parse("net/#news"), WORK: Room.parse("work/news@rooms.test")}
    ranks = [RoomOperator(who, room, None, None, NOW + 60) for who, room in rooms.items()]
    room_operators.add(conn, ranks, NOW)
    session = accounts.open_session(conn, al, NOW, AL)
    bo = accounts.open_session(conn, accounts.add_user(conn, "bo", "hash"), NOW)
    assert room_access.rooms_for(conn, al, NOW) == [*rooms.values()]
    linking.unlink(conn, al.id, CONFIG, AL, session)
    assert room_access.rooms_for(conn, al, NOW) == [rooms[WORK]]
    assert users.of_session(conn, session, NOW).operates
    assert not users.of_session(conn, bo, NOW).operates


@pytest.mark.parametrize("unlinked", [False, True])
@pytest.mark.parametrize("how", ["barred", "removed"])
def test_no_identity_escapes_a_bar_or_a_removal(conn, al, how, unlinked):
    linking.link(conn, al, AT_PROVIDER)
    if unlinked:
        linking.unlink(conn, al.id, CONFIG, AL, "")
    user_management.bar(conn, al)
    if how == "removed":
        user_management.delete(conn, al, NOW)
    friend = accounts.add_user(conn, "friend", "hash")
    for identity in (AL, WORK):
        with pytest.raises(SignupRefused, match=how):
            accounts.chat_token(conn, identity, True, "anyone", NOW, to_link=True)
        with pytest.raises(SignupRefused, match=how):
            linking.link(conn, friend, identity)
    with pytest.raises(SignupRefused, match=how):
        sign_on.user_for(conn, replace(OIDC, signup_group="*"), AT_PROVIDER, {})


def test_unlinking_gains_no_second_account_and_no_more_feeds(conn, al):
    linking.unlink(conn, al.id, CONFIG, AL, "")
    with pytest.raises(NoAccount, match="login link"):
        log_in(conn, True, "anyone")
    assert users.get(conn, al.id).is_from_chat
    user_management.link(conn, al, CONFIG, None)
    assert not users.get(conn, al.id).is_from_chat and log_in(conn, True, "anyone").id != al.id


def test_only_a_way_in_that_works_counts(conn, al):
    linking.link(conn, al, AT_PROVIDER)
    linking.unlink(conn, al.id, CONFIG, WORK, "")
    with pytest.raises(FeedhostError, match="only way"):
        linking.unlink(conn, al.id, CONFIG, AL, "")
    only_provider = Config(web=WebSettings(oidc=OIDC))
    with pytest.raises(FeedhostError, match="only way"):
        linking.unlink(conn, al.id, only_provider, AT_PROVIDER, "")
    linking.unlink(conn, al.id, only_provider, AL, "")
    assert [each.identity for each in identities.of_user(conn, al.id)] == [AT_PROVIDER]


def test_an_admin_replaces_only_the_identity_on_the_same_network(conn, al):
    with pytest.raises(FeedhostError, match="another identity"):
        linking.link(conn, al, "net/account:alan")
    assert f"{AL} no longer" in user_management.link(conn, al, CONFIG, "net/account:alan")
    assert user_management.listing(conn, NOW)[0].chat == ["net/account:alan", WORK]


def test_an_attempt_lapses(conn):
    sign_on_attempts.add(conn, "key", sign_on_attempts.Attempt(None, "/", NOW + 1), NOW)
    assert not sign_on_attempts.take(conn, "key", NOW + 1)
    assert sign_on_attempts.take(conn, "key", NOW)


@pytest.mark.parametrize(
    ("group", "claim", "claims", "may"),
    [
        (None, "groups", {"groups": ["readers", None, "/None"]}, False),
        ("*", "groups", {}, True),
        ("readers", "groups", {"groups": ["staff", "readers"]}, True),
        ("readers", "groups", {"groups": ["/readers"]}, True),
        ("readers", "groups", {"groups": ["/other/readers", "Readers", ["readers"]]}, False),
        ("readers", "groups", {"groups": "proofreaders"}, False),
        ("readers", "groups", {}, False),
        ("readers", "realm_access.roles", {"realm_access": {"roles": ["readers"]}}, True),
        ("readers", "realm_access.roles", {"realm_access": "readers"}, False),
        ("readers", "https://id.test/roles", {"https://id.test/roles": {"readers": {}}}, True),
        ("town.test", "hd", {"hd": "town.test"}, True),
        ("true", "reads", {"reads": True}, True),
        ("true", "reads", {"reads": False}, False),
    ],
)
def test_who_may_sign_up(group, claim, claims, may):
    assert sign_on.may_sign_up(replace(OIDC, signup_group=group, signup_claim=claim), claims) == may


@given(name=st.text() | st.integers() | st.sampled_from(["ada", "@.", "İ" * 99, "ﷺ" * 9]))
def test_whatever_the_provider_calls_two_people_each_gets_an_account(conn, name):
    with closing(conn.begin_nested()):
        settings, claims = replace(OIDC, signup_group="*"), {"preferred_username": name}
        first, second = (sign_on.user_for(conn, settings, AT_PROVIDER + n, claims) for n in "12")
        assert first.name != second.name and not first.admin and not first.is_from_chat
