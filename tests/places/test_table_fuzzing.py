"""Whatever a table holds, its reader gives a sound result or our own error."""

import pytest
from drawn_places import album
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sceneparts import Position
from sceneparts.errors import InputError
from sceneparts.images import as_photos
from sceneparts.images.labelled import labelled_photos
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.queries import as_query
from sceneparts.retrieve.truth import find_truth
from sceneparts.runtime.execution import Run

quick = settings(max_examples=300, deadline=None, derandomize=True)

WORDS = [
    *("a/0.jpg", "A\\1.JPG", "b/0.jpg", "0.jpg", "1.jpg", "..", "/", "//", "~", "C:\\", "x" * 300, "é", "#"),
    *("0", "-12.5", "1,234", "1.234,5", "1e999", "nan", "1_0", "٣", "²", "9" * 400, "91°", "."),
    *(",", ",", ";", "\t", "|", '"', " ", "\n", "\n", "\r", "\r\n", "\0", "\ufeff", "\u2028"),
]
NOISE = st.lists(st.sampled_from(WORDS), max_size=6).map(lambda words: "".join(words).encode()) | st.binary()
HUGE_CELL = b'"' + b"x" * 200_000


def mangled(*texts):
    """Sound tables with a few stretches replaced."""

    def edited(text, edits):
        data = text.encode()
        for place, removed, inserted in edits:
            place %= len(data) + 1
            data = data[:place] + inserted + data[place + removed :]
        return data

    edit = st.tuples(st.integers(0, 99), st.integers(0, 8), NOISE)
    return st.builds(edited, st.sampled_from(texts), st.lists(edit, max_size=3))


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    paths = album(folder / "a", [0, 1]) + album(folder / "b", [0])
    with PlaceIndex(folder / "index", run=Run(1, warn=lambda _: None)) as index:
        index.add(paths)
        yield index, as_photos(paths), folder / "table.csv"


def read_or_refused(table, data, read):
    table.write_bytes(data)
    try:
        return read()
    except InputError as error:
        assert table.name in str(error)
        return None


@quick
@example(HUGE_CELL)
@given(
    mangled(
        "file,x (km),y\na/0.jpg,1.5,2\nb/0.jpg,3,4\n", "name;lat;lon;ns\na/0.jpg;1,5;2°3'4;S\na/1.jpg;3;4\n"
    )
)
def test_positions(indexed, data):
    index, photos, table = indexed
    if (found := read_or_refused(table, data, lambda: index.positions_in(table, photos))) is not None:
        assert found.names & {photo.name for photo in photos}
        assert all(isinstance(found.whole(name), Position) for name in found.names)


@quick
@example(HUGE_CELL)
@given(mangled("query,database\na/0.jpg,b/0.jpg\na/1.jpg,a/0.jpg\n"))
def test_truth(indexed, data):
    index, photos, table = indexed
    if truth := read_or_refused(table, data, lambda: find_truth(index, photos, table, None, None)):
        correct = {entry for photo in photos for entry in truth.correct(as_query(photo, index.store))}
        assert set() < correct <= {1, 2, 3}


@quick
@example(HUGE_CELL)
@given(mangled("a/0.jpg\na/1.jpg\nb/0.jpg\n", "label,file\na,a/0.jpg\nb,b/0.jpg\n"))
def test_lists(indexed, data):
    index, photos, table = indexed
    if found := read_or_refused(table, data, lambda: labelled_photos(table.parent, table, index.run.warn)):
        listed = {(photo.name, label) for photo, label in zip(*found, strict=True)}
        assert set() < listed <= {(photo.name, photo.source.parent.name) for photo in photos}
