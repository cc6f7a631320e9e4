"""Links to videos that only their site's own player can show."""

import re
from typing import NamedTuple

_YOUTUBE = re.compile(
    r"""https?://(?:youtu\.be/|(?:www\.|m\.)?youtube(?:-nocookie)?\.com/
        (?:(?P<embed>embed/(?!videoseries|live_stream))|shorts/|live/|v/|watch\?(?:[^\#]*&)?v=))
    (?P<id>[\w-]{11})(?![\w-])""",
    re.A | re.X,
)
_VIMEO = re.compile(
    r"""https?://(?:(?P<embed>player\.vimeo\.com/video/)|(?:www\.)?vimeo\.com/
        (?:channels/[\w-]+/|groups/[\w-]+/videos/)?)
    (?P<id>\d{1,12})(?:(?:/|\?(?:[^\#]*&)?h=)(?P<key>[0-9a-f]{6,20}))?(?![\w-])""",
    re.A | re.X,
)
_START = re.compile(r"[?&#](?:t|start)=(?:(\d{1,2})h)?(?:(\d{1,3})m)?(\d{0,6})")


class Video(NamedTuple):
    site: str
    player: str  # the address to put in a frame, which starts playing
    framed: bool  # the link was to the player, and not to the video's page


def video_at(url: str | None) -> Video | None:
    found = _YOUTUBE.match(url or "") or _VIMEO.match(url or "")
    if not found:
        return None
    start = _START.search(found.string)
    hours, minutes, seconds = (int(part or 0) for part in start.groups()) if start else (0, 0, 0)
    seconds += 3600 * hours + 60 * minutes
    if found.re is _YOUTUBE:
        player = f"https://www.youtube-nocookie.com/embed/{found['id']}?autoplay=1"
        return Video("YouTube", player + f"&start={seconds}" * bool(seconds), bool(found["embed"]))
    player = f"https://player.vimeo.com/video/{found['id']}?autoplay=1&dnt=1"
    player += f"&h={found['key']}" * bool(found["key"])  # of an unlisted video
    return Video("Vimeo", player + f"#t={seconds}s" * bool(seconds), bool(found["embed"]))
