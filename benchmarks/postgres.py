"""PostgreSQL with its stock settings: pages and searches in a million items, and write capacity."""

import psycopg


def grow(url, total):
    """Store the items again and again, each time dated later. The index is made at the end."""
    with psycopg.connect(url, autocommit=True) as conn:
        (last,) = conn.execute("SELECT value FROM counters WHERE name = 'items'").fetchone()
        copies = -(-total // last) - 1
        indexes = conn.execute(
            "SELECT indexname, indexdef FROM pg_indexes"
            " WHERE tablename = 'words' AND indexdef NOT LIKE '%USING btree%'"
        ).fetchall()
        for name, _ in indexes:
            conn.execute(f"DROP INDEX {name}")
        for table, key in (("items", "id"), ("words", "item_id")):
            names = [c.name for c in conn.execute(f"SELECT * FROM {table} LIMIT 0").description]
            for shift in range(last, (copies + 1) * last, last):
                changed = {key: f"{key} + {shift}", "date": f"date + {shift * 50}"}
                values = ", ".join(changed.get(name, name) for name in names)
                conn.execute(
                    f"INSERT INTO {table} SELECT {values} FROM {table}"
                    f" WHERE {key} <= {last} ORDER BY {key}"
                )
        conn.execute("UPDATE counters SET value = %s WHERE name = 'items'", [(copies + 1) * last])
        conn.execute("SET maintenance_work_mem = '1GB'")
        for _, definition in indexes:
            conn.execute(definition)
