"""Where each room's announcements go: to a chat network, or to a plugin."""

from functools import partial

from msgspec.structs import replace

from feedhost.actions.core import Core
from feedhost.delivery.planning import Announcement
from feedhost.delivery.render import Style
from feedhost.delivery.senders import Route
from feedhost.model import Entry, Item
from feedhost.plugin_host.services import FeedInfo
from feedhost.room import Room


def route(core: Core, room: Room) -> Route | None:
    network = room.network
    announce = core.config.announce
    style = Style(
        announce.template, announce.burst, core.networks.prefix(network), core.config.web.url
    )
    if core.networks.is_in(room):
        return Route(style, lambda said: core.networks.say(room, said.line))
    if network in core.plugins.hooks.destinations and core.networks.is_ours(network):
        # Nobody there can say `more`, so nothing is folded.
        return Route(replace(style, burst=0), partial(_to_plugin, core, room))
    return None


async def _to_plugin(core: Core, room: Room, said: Announcement) -> None:
    source = said.source
    now = int(core.now())
    item = said.item or Item(0, source.feed_id, now, now, None, Entry(title=said.line.text))
    feed = FeedInfo(source.name, source.url, source.title)
    await core.plugins.hooks.deliver(str(room), feed, item, said.line.text)
