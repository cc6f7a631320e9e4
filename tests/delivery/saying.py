"""What a room's sender does, less the network."""

from feedhost.delivery import matching, planning
from feedhost.store.announcing import outbox
from feedhost.store.content import items
from feedhost.store.content.packing import subject_of


def match_all(conn, room, now):
    def subject(item_id):
        return next((subject_of(i.entry, i.date) for i in items.get(conn, [item_id])), None)

    while task := matching.next_task(conn, room):
        steps = matching.match(task, subject, lambda query: None)
        try:
            while True:
                next(steps)
        except StopIteration as done:
            matching.settle(conn, task, done.value, now)


def next_line(conn, room, style, now):
    """The next announcement, or else when one will be due, if ever."""
    match_all(conn, room, now)
    while (
        chosen := planning.next_announcement(conn, room, style, now)
    ) is planning.Needs.ARRANGING:
        planning.arrange(conn, room, style, now)
    return chosen or planning.due_times(conn, now).get(room)


def say_all(conn, room, style, now):
    said = []
    while isinstance(chosen := next_line(conn, room, style, now), planning.Announcement):
        outbox.mark_sent(conn, chosen.row, now)
        said.append(chosen.line.text)
    return said
