"""The fuzz targets on seeded mutations, so that they run in CI and without atheris."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS


@settings(max_examples=600)
@given(st.sampled_from(list(TARGETS)), st.data())
def test_mutated_input(name, data):
    target = TARGETS[name]
    body = data.draw(st.sampled_from(target.seeds))
    scraps = st.sampled_from(target.words.encode().split()) | st.binary(max_size=3)
    edits = st.tuples(st.integers(0, len(body)), st.integers(0, 8), scraps)
    for place, dropped, scrap in data.draw(st.lists(edits, max_size=5)):
        body = body[:place] + scrap + body[place + dropped :]
    target.check(body)
