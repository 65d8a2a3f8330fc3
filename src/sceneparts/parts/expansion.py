"""Expansion (section 2.2): refit each seed's detector on its best matches in the class, round by round."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sceneparts.geometry import Layout
from sceneparts.parts.background import Background
from sceneparts.parts.ranking import best_first
from sceneparts.parts.scan import scan
from sceneparts.parts.settings import ExpansionSettings
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.execution import Run, spans
from sceneparts.runtime.kernels import kernel

MINING_LAYOUT = Layout.of("4x4")
"""Each cell of this grid offers its best window, so a photo can give several exemplars."""

_SEEDS_PER_TASK = 32


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every round's detector of every seed; round 0 is fitted to the seed alone.

    `filters` is (seeds, rounds + 1, block, block, depth) and `biases` (seeds, rounds + 1).
    `exemplars` (seeds, 1 + rounds × per round) lists windows in the order mined, with −1 where a
    round found too few.
    """

    filters: np.ndarray
    biases: np.ndarray
    exemplars: np.ndarray


def expand_seeds(
    seeds: np.ndarray, tiles: Tiles, background: Background, settings: ExpansionSettings, run: Run
) -> Candidates:
    tasks = [seeds[span] for span in spans(len(seeds), _SEEDS_PER_TASK)]
    pieces = run.map(partial(_expand, tiles, background, settings), tasks, "Expanding")
    return Candidates(*(np.concatenate(arrays) for arrays in zip(*pieces, strict=True)))


def _expand(
    tiles: Tiles, background: Background, settings: ExpansionSettings, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    exemplars = np.full((len(seeds), 1 + settings.rounds * settings.exemplars), -1, np.int32)
    exemplars[:, 0] = seeds
    totals = tiles.blocks(seeds)
    shape = (len(seeds), tiles.block, tiles.block, -1)
    detectors = [background.detectors(totals)]
    for start in range(1, exemplars.shape[1], settings.exemplars):
        peaks = scan(tiles, detectors[-1][0].reshape(shape))
        scores, windows = (array.reshape(-1, len(seeds)).T for array in (peaks.scores, peaks.windows))
        ranked = np.take_along_axis(windows, best_first(scores), axis=1)
        stop = start + settings.exemplars
        _take_fresh(np.ascontiguousarray(ranked), tiles.photos, tiles.boxes, exemplars, start, stop)
        totals += tiles.block_sums(exemplars[:, start:stop])
        counts = (exemplars >= 0).sum(axis=1, keepdims=True, dtype=np.float32)
        detectors.append(background.detectors(totals / counts))
    filters, biases = zip(*detectors, strict=True)
    return np.stack([f.reshape(shape) for f in filters], axis=1), np.stack(biases, axis=1), exemplars


@kernel
def _take_fresh(
    ranked: np.ndarray, photos: np.ndarray, boxes: np.ndarray, exemplars: np.ndarray, start: int, stop: int
) -> None:
    """Fill columns `start` to `stop` with the best windows that overlap none of the part's exemplars."""
    for part in range(len(ranked)):
        filled = start
        for new in ranked[part]:
            if new < 0 or filled == stop:
                break
            for i in range(filled):
                old = exemplars[part, i]
                if (
                    old >= 0
                    and photos[old] == photos[new]
                    and max(boxes[old, 0], boxes[new, 0]) < min(boxes[old, 2], boxes[new, 2])
                    and max(boxes[old, 1], boxes[new, 1]) < min(boxes[old, 3], boxes[new, 3])
                ):
                    break
            else:
                exemplars[part, filled] = new
                filled += 1
