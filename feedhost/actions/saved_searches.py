"""The searches that a user keeps in the sidebar."""

from sqlalchemy import Connection

from feedhost.problems import FeedhostError
from feedhost.query.syntax import MAX_QUERY_LENGTH
from feedhost.store.readers import read_state
from feedhost.store.readers.users import User

MAX_SAVED_SEARCHES = 100


def save(conn: Connection, user: User, query: str) -> None:
    full = len(read_state.saved_searches(conn, user.id)) >= MAX_SAVED_SEARCHES
    if full or not 0 < len(query.strip()) <= MAX_QUERY_LENGTH:
        raise FeedhostError(
            "actions.saved_search_limits", most=MAX_SAVED_SEARCHES, length=MAX_QUERY_LENGTH
        )
    read_state.set_search(conn, user.id, query.strip(), True)


def remove(conn: Connection, user: User, query: str) -> None:
    read_state.set_search(conn, user.id, query.strip(), False)
