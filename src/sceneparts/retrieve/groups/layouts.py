"""Finding pictures that are alike once turned or mirrored, which their summaries cannot show."""

import numpy as np

from sceneparts.matching.copies.decoding import LAYOUT_LENGTH, LAYOUT_SIDE, CodeDecoder
from sceneparts.matching.copies.views import DIRECTIONS, VIEWS, grid_in_view
from sceneparts.retrieve.groups.collection import Collection
from sceneparts.retrieve.groups.memory import Memory
from sceneparts.retrieve.groups.nearest import Nearest, find_nearest
from sceneparts.retrieve.store.rows import Rows
from sceneparts.runtime.execution import Run

_LISTED = 12
_UPRIGHT = np.arange(LAYOUT_SIDE**2 * DIRECTIONS).reshape(LAYOUT_SIDE, LAYOUT_SIDE, DIRECTIONS)
_PLACES = np.array([grid_in_view(_UPRIGHT, view).ravel() for view in range(VIEWS)])


def nearest_layouts(
    collection: Collection, store: Rows, decoder: CodeDecoder, memory: Memory, run: Run
) -> Nearest:
    stage, missing = "Reading layouts", np.arange(len(collection))
    layouts = np.zeros((len(collection), *_UPRIGHT.shape), np.int8)
    if earlier := memory.recall(stage):
        rows = collection.rows_of(earlier["keys"])
        layouts[rows[rows >= 0]], missing = earlier["layouts"][rows >= 0], np.setdiff1d(missing, rows)

    def read(row: int) -> None:
        for local in store.codes([collection.id_of(row)]).values():
            layouts[row] = decoder.layout(local)

    if run.map(read, missing.tolist(), stage):
        memory.keep(stage, {"keys": collection.keys, "layouts": layouts})
    return find_nearest("Comparing layouts", layouts, _in_best_view, _LISTED, collection, memory, run)


def fit_by_view(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(views,): the cosine of one layout in each view with another."""
    return _products(first[None], second[None]).ravel() / LAYOUT_LENGTH**2


def _in_best_view(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return _products(ours, theirs).max(axis=0) / np.float32(LAYOUT_LENGTH**2)


def _products(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(views, ours, theirs)."""
    views = ours.reshape(len(ours), -1).take(_PLACES, axis=1).astype(np.float32).reshape(-1, _UPRIGHT.size)
    flat = theirs.reshape(len(theirs), _UPRIGHT.size).astype(np.float32)
    return (views @ flat.T).reshape(len(ours), VIEWS, len(theirs)).swapaxes(0, 1)
