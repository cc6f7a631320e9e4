"""Nobody stalls anybody: what one room, feed, user or plugin costs a room that stands by.

The suite knows the program only by its command line, its config, IRC and HTTP, so it can measure
any version.
"""

import subprocess

import pytest

from benchmarks.stalls import feed_rows, plugin_rows, room_rows, table
from benchmarks.stalls.setting import Failed

ROWS = {
    f"stalls.{row.__name__}": row
    for row in (
        *(room_rows.watches, room_rows.two_daemons, room_rows.searches),
        *(room_rows.burst, room_rows.filtered_burst),
        *(feed_rows.hanging_feeds, feed_rows.hanging_parser, feed_rows.same_text),
        room_rows.paused_rooms,
        *(plugin_rows.slow_hook, plugin_rows.printing_plugin),
        feed_rows.large_feeds,
    )
}


def run(bench, names):
    print(f"\n{bench.program}, at scale {bench.scale:g}\n\n{table.HEADER}", flush=True)
    for name in names:
        try:
            table.print_row(name, *ROWS[name](bench))
        except (Failed, subprocess.TimeoutExpired, pytest.fail.Exception) as error:
            table.print_failure(name, error)
