"""What the scripts say. A page carries it, so that scripts are the same in every language."""

from collections.abc import Callable
from functools import cache

import msgspec

from feedhost.language import _, ngettext, speaking

# Among these is one of each plural form of any language. page.js finds which is like its count.
_SAMPLES = (1, 2, 0, 3, 6, 7, 11, 21, 100, 1_000_000)


@cache
def script_words(language: str) -> str:
    with speaking(language):
        words = {
            "itemGone": _("That item is no longer there."),
            "itemUnavailable": _("That item cannot be opened just now."),
            "pageUnavailable": _("That page cannot be opened just now."),
            "formUnavailable": _("That cannot be done just now."),
            "failed": _("That did not work."),
            "notSaved": _("That was not saved."),
            "flagLost": _(
                "A flag was not saved, since its item has moved or gone. Reload the page."
            ),
            "noLink": _("That item has no link."),
            "undo": _("Undo"),
            "newItemsListed": _("The new items are in the list."),
            "goToTop": _("Go to the top"),
            "noLogoutOffline": _("You cannot log out while offline."),
            "fileTooLarge": _("This file is too large. Import it in parts."),
            "dragBookmarklet": _("Drag it to your bookmarks bar."),
            "markedRead": _forms(
                lambda n: ngettext("Marked {count} as read.", "Marked {count} as read.", n)
            ),
            "newItems": _forms(lambda n: ngettext("{count} new", "{count} new", n)),
        }
    return msgspec.json.encode(words).decode()


def _forms(wording: Callable[[int], str]) -> list[tuple[str, list[int]]]:
    forms: dict[str, list[int]] = {}
    for count in _SAMPLES:
        forms.setdefault(wording(count), []).append(count)
    return list(forms.items())
