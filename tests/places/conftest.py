import pytest
from drawn_places import album

from sceneparts import PlaceIndex
from sceneparts.retrieve.describe import PlaceDescriber


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """An index of twelve places, which tests must not change."""
    folder = tmp_path_factory.mktemp("town")
    album(folder / "photos", range(12))
    with PlaceIndex(folder / "town.index") as index:
        index.sync(folder / "photos")
        yield index


@pytest.fixture
def index(tmp_path):
    with PlaceIndex(tmp_path / "places.index") as index:
        yield index


@pytest.fixture
def described(monkeypatch):
    """The names of the photos whose pixels get described for an index."""
    seen, describe = [], PlaceDescriber.for_index

    def noting(self, photos):
        seen.extend(photo.name for photo in photos)
        return describe(self, photos)

    monkeypatch.setattr(PlaceDescriber, "for_index", noting)
    return seen
