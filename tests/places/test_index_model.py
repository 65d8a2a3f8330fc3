"""Any sequence of calls leaves an index as it would leave a dict."""

import tempfile
from pathlib import Path

import pytest
from drawn_places import view
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from sceneparts import PlaceIndex, Position
from sceneparts.errors import InputError

KEYS = st.sampled_from(["a", "A", "b", "é 中", "7"])
PLACES = st.integers(0, 2)
SMALL = {"features.pixels": 10_000}


class IndexAgainstDict(RuleBasedStateMachine):
    """`held` maps each key to its entry's id, place and position, oldest first."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.index = PlaceIndex(Path(self.folder.name, "index"), settings=SMALL, n_jobs=1)
        self.held, self.newest = {}, 0

    def teardown(self):
        self.index.close()
        self.folder.cleanup()

    @rule(key=KEYS, place=PLACES, position=st.none() | st.builds(Position, east=PLACES, north=PLACES))
    def add(self, key, place, position):
        old_id, old_place, old_position = self.held.get(key, (None, place, None))
        if old_place != place:
            with pytest.raises(InputError, match="already names another image"):
                self.index.add([view(place)], [key], [position])
            return
        (new_id,) = self.index.add([view(place)], [key], [position])
        assert new_id == old_id if old_id else new_id > self.newest
        self.held[key], self.newest = (new_id, place, position or old_position), max(self.newest, new_id)

    @rule(keys=st.lists(KEYS, min_size=1, max_size=2, unique=True))
    def remove(self, keys):
        if not set(keys) <= set(self.held):
            with pytest.raises(InputError, match="nothing was removed"):
                self.index.remove(keys)
            return
        assert self.index.remove(keys) == len([self.held.pop(key) for key in keys])

    @rule()
    def reopen(self):
        self.index.close()
        self.index = PlaceIndex(self.index.path, n_jobs=1)

    @rule(place=PLACES, exclude=st.lists(KEYS, max_size=1), skip_recent=st.integers(0, 1))
    def search(self, place, exclude, skip_recent):
        found = [match.image for match in self.index.search(view(place), 9, exclude, skip_recent)]
        allowed = [key for key in list(self.held)[: len(self.held) - skip_recent] if key not in exclude]
        same = [key for key in allowed if self.held[key][1] == place]
        assert (sorted(found), found[: len(same)]) == (sorted(allowed), same)

    @invariant()
    def holds_the_same(self):
        entries = [(entry.image, entry.id, entry.position) for entry in self.index.entries()]
        assert entries == [(key, entry_id, position) for key, (entry_id, _, position) in self.held.items()]
        assert len(self.index) == len(self.held)


TestIndexAgainstDict = IndexAgainstDict.TestCase
TestIndexAgainstDict.settings = settings(
    max_examples=20, stateful_step_count=25, deadline=None, derandomize=True
)
