"""How much work PostgreSQL's plans do, which unlike their time is the same on every run."""

from contextlib import contextmanager

from sqlalchemy import event


@contextmanager
def most_rows_read(conn):
    """Gives a list that gains, for each query, the most rows that one of its steps went through."""
    most = []

    def explain(conn, cursor, statement, values, *_):
        if statement.startswith(("SELECT", "WITH")):
            cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", values)
            most.append(_most_rows(cursor.fetchone()[0][0]["Plan"]))

    event.listen(conn, "before_cursor_execute", explain)
    yield most
    event.remove(conn, "before_cursor_execute", explain)


def _most_rows(node):
    own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return max([own, *map(_most_rows, node.get("Plans", ()))])
