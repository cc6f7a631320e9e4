"""The modes of one channel that decide whether our lines reach everyone in it."""

from collections import defaultdict
from collections.abc import Callable

MASK_LISTS = "beq"  # bans, exceptions and quiets
LIST_REPLIES = {"367": "b", "348": "e", "728": "q", "344": "q"}  # 344 is OFTC's


class ChannelModes:
    def __init__(self) -> None:
        self.flags: set[str] = set()
        self.masks: defaultdict[str, set[str]] = defaultdict(set)  # by the list's mode
        self.seen_muted = False  # a line's echo was addressed to the operators alone

    @property
    def hides_refusals(self) -> bool:
        """With solanum's and OFTC's +z, or Ergo's +U, operators get the line and we no error."""
        return not self.flags.isdisjoint("zU")

    def change(self, mode: str, adding: bool, mask: str | None = None) -> None:
        held, entry = (self.flags, mode) if mask is None else (self.masks[mode], mask)
        (held.add if adding else held.discard)(entry)
        if not adding or mode == "e":
            self.seen_muted = False

    def mute(self, is_us: Callable[[str], bool], identified: bool) -> bool:
        """Whether they silence us, if we have no voice. `is_us` matches a list's entry."""
        if not self.flags.isdisjoint("mU" if identified else "mUM"):
            return True
        listed = {mode for mode in MASK_LISTS if any(map(is_us, self.masks[mode]))}
        return bool(listed) and "e" not in listed
