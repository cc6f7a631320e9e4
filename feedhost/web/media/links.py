"""The addresses that one page gives for publishers' files, feeds' icons and video players."""

from dataclasses import dataclass
from urllib.parse import urlencode

from feedhost.actions.icons import Icons
from feedhost.web.media.signing import Audience, MediaFile, Signer


@dataclass(frozen=True)
class MediaLinks:
    root: str
    audience: Audience
    signer: Signer | None  # None if the proxy is off
    icons: Icons
    now: float | None  # None on a public page, whose visitors do not make us look for icons
    app: int | None = None  # see MediaFile

    def file(self, feed_id: int, url: str) -> str:
        if not (self.signer and url.startswith("http")):
            return url
        url, mark, fragment = url.partition("#")  # such as a time to start at
        token = self.signer.sign(MediaFile(self.audience, feed_id, url, self.app))
        return f"{self.root}/media/{token}{mark}{fragment}"

    def icon(self, feed_id: int) -> str | None:
        return self.icons_of([feed_id])[0]

    def icons_of(self, feed_ids: list[int]) -> list[str | None]:
        folder = f"{self.root}/media/icon/"
        return [name and folder + name for name in self.icons.names(feed_ids, self.now)]

    def player(self, url: str) -> str:
        return f"{self.root}/play?{urlencode({'video': url})}"
