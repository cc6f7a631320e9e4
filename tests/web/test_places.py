"""Any place in any list gives a page of it, from which all the rest can be reached."""

from hypothesis import given
from hypothesis import strategies as st

from feedhost.actions.item_lists import Place, ids_at

POSITIONS = st.integers(1, 40).map(lambda n: (n % 7, n))
MAYBE = st.none() | POSITIONS
PLACES = st.builds(Place, MAYBE, st.booleans(), MAYBE, st.lists(POSITIONS, max_size=3))


@given(st.sets(POSITIONS), PLACES, st.integers(1, 6))
def test_a_page_is_an_unbroken_part_of_its_list(listed, place, size):
    whole = sorted({*listed, *place.kept, place.opened} - {None}, reverse=True)
    ids, above, below = ids_at(lambda stretch: stretch.of(listed), place, size)
    assert bool(ids) == bool(whole)
    padded = [None, *(item for _, item in whole), None]
    start = padded.index(ids[0]) if ids else 1
    assert [above, *ids, below] == padded[start - 1 : start + size + 1]
    if place.opened:
        assert place.opened[1] in ids
    elif place.at in whole and not place.above:
        assert ids[0] == place.at[1]
    elif place.at in whole:  # the page above joins on, with no gap
        assert place.at[1] in [*ids, below]
