"""The first poll after an upgrade, when an unchanged entry may be read otherwise."""

from feedhost.polling.identity import identify
from feedhost.store.content.entry_hashes import EntryHashes, SeenEntry


def test_a_link_that_is_read_better_makes_no_new_item():
    seen = [SeenEntry(1, 9, EntryHashes(None, 10, 20, None, None))]
    entries = [EntryHashes(None, 12, 21, None, None), EntryHashes(None, 11, 20, None, None)]
    assert identify(entries, seen, None, reread=True).unseen == [0]
    assert sorted(identify(entries, seen, None).unseen) == [0, 1]
