"""A user's folders, feeds and saved searches, with their counts."""

from sqlalchemy import Connection

from feedhost.store.announcing.subscriptions import folder_list
from feedhost.store.readers import read_state
from feedhost.store.readers.unread_counts import FollowedFeed, UnreadCounts
from feedhost.store.readers.users import User


class Sidebar:
    def __init__(self, conn: Connection, user: User, counts: UnreadCounts) -> None:
        followed = counts.of(conn, user)
        self.feeds = {each.feed_id: each for each in followed}
        self.unread = sum([each.unread for each in followed])
        self.failing = len([each for each in followed if each.failing])
        self.flagged = read_state.count_flags(conn, user.id)
        self.searches = read_state.saved_searches(conn, user.id)
        grouped: dict[str, list[FollowedFeed]] = {}
        for each in [each for each in followed if each.folder]:
            for folder in folder_list(each.folder, each.other_folders):
                grouped.setdefault(folder, []).append(each)
        self.loose = [each for each in followed if not each.folder]
        self.folders = {name: grouped[name] for name in sorted(grouped, key=str.casefold)}
