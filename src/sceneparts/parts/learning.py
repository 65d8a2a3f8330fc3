"""Learning distinctive parts for each class (section 2): seeding, expansion, selection."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial

import numpy as np

from sceneparts.errors import InputError
from sceneparts.features.learned.backbone import Backbone
from sceneparts.features.pyramid import Pyramid, photo_pyramids
from sceneparts.images import Photo
from sceneparts.parts.background import Background, fit_background
from sceneparts.parts.bank import PartBank
from sceneparts.parts.expansion import MINING_LAYOUT, Candidates, expand_seeds
from sceneparts.parts.gallery import EXEMPLARS_PER_ROUND, SIGHTING, best_detections, make_gallery
from sceneparts.parts.seeding import propose_seeds
from sceneparts.parts.selection import Selected, Validation, select_parts
from sceneparts.parts.settings import PartsSettings
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run

_STAGE = "Learning parts"
_SMALL_PIXELS, _SMALL_SEEDS = 4_000_000, 256


@dataclass(frozen=True, eq=False)
class Split:
    """Numbers of the photos that parts are mined from, and of those that they are selected on."""

    mining: np.ndarray
    validation: np.ndarray


def learn_parts(
    photos: Sequence[Photo],
    labels: np.ndarray,
    split: Split,
    settings: PartsSettings,
    backbone: Backbone,
    seed: int,
    run: Run,
) -> PartBank:
    """`labels` (photos,) numbers the classes from 0, and so does the bank's."""
    miner = PartMiner(photos, labels, split, settings, backbone, seed, run)
    key = [[(photos[i].digest, int(labels[i])) for i in group] for group in (split.mining, split.validation)]
    class_count = int(labels.max()) + 1
    keys = [("parts", key, _parts_only(settings), seed, label) for label in range(class_count)]
    # A cluster takes whole classes. One machine takes large ones in turn, to hold one's tiles at a time, and
    # small ones in twos, so that no core waits on either's serial steps.
    in_twos = _is_small(settings) and run.workers > 1 and not run.scheduler
    if in_twos and any(run.cache.recall(own) is None for own in keys):
        _ = miner.background, miner.validation  # Before both threads ask for them.
    inner = replace(run.quiet(), jobs=-(-run.workers // 2)) if in_twos else run
    tasks = [
        (label, inner.portion(_STAGE, label / class_count, (label + 1) / class_count))
        for label in range(class_count)
    ]

    def learn(task: tuple[int, Run]) -> Arrays:
        label, class_run = task
        return class_run.cache.remember(keys[label], partial(miner.learn_class, label, class_run))

    across = run if run.scheduler else replace(run, jobs=2) if in_twos else replace(run.quiet(), jobs=1)
    return miner.bank(list(across.stream(learn, tasks, _STAGE, portable=True)))


@dataclass(eq=False)
class PartMiner:
    """What the classes share, computed only if some class is not already in the cache."""

    photos: Sequence[Photo]
    labels: np.ndarray
    split: Split
    settings: PartsSettings
    backbone: Backbone
    seed: int
    run: Run

    @cached_property
    def background(self) -> Background:
        mined = [self.photos[i] for i in self.split.mining]
        return fit_background(mined, self.settings, self.backbone, np.random.default_rng(self.seed), self.run)

    @cached_property
    def validation(self) -> Validation:
        return Validation(self._pyramids(self.split.validation, self.run), self.labels[self.split.validation])

    def learn_class(self, label: int, run: Run) -> Arrays:
        settings, background = self.settings, self.background
        rng = np.random.default_rng([self.seed, label + 1])
        places = np.flatnonzero(self.labels[self.split.mining] == label)
        if len(places) == 0:
            return {}
        photos = [self.photos[i] for i in self.split.mining[places]]
        pyramids = self._pyramids(self.split.mining[places], run)
        tiles = Tiles(pyramids, settings.parts.block, MINING_LAYOUT)
        # 2.1 Seeding: blocks on mid-sized superpixels.
        seeds = propose_seeds(photos, pyramids, tiles, settings, rng, run.portion(_STAGE, 0, 0.1))
        if len(seeds) == 0:
            return {}
        # 2.2 Expansion: refit on the best matches in the class, and keep every round's detector.
        candidates = expand_seeds(seeds, tiles, background, settings.expansion, run.portion(_STAGE, 0.1, 0.6))
        # 2.3 Selection: the lowest entropy-rank areas on other photos of all classes, without near-copies.
        selected = select_parts(candidates, label, self.validation, settings, run.portion(_STAGE, 0.6, 1))
        parts, rounds, windows = _shown_exemplars(candidates, selected, settings.expansion.exemplars)
        return {
            "filters": candidates.filters[selected.seeds, selected.rounds],
            "biases": candidates.biases[selected.seeds, selected.rounds],
            "rounds": selected.rounds,
            "curves": selected.curves,
            "exemplar_parts": parts,
            "exemplar_rounds": rounds,
            "exemplar_places": places[tiles.photos[windows]],
            "exemplar_boxes": tiles.boxes[windows],
        }

    def bank(self, learned: list[Arrays]) -> PartBank:
        counts = np.array([len(parts.get("filters", ())) for parts in learned])
        classes = [parts for parts in learned if parts]
        if not classes:
            raise InputError(
                "No photo has enough detail to seed a part; train on sharper, more detailed photos."
            )
        joined = {name: np.concatenate([parts[name] for parts in classes]) for name in classes[0]}
        first_parts = (np.cumsum(counts) - counts)[counts > 0]
        exemplars = np.empty(len(joined["exemplar_parts"]), SIGHTING)
        exemplars["part"] = np.concatenate(
            [p["exemplar_parts"] + n for p, n in zip(classes, first_parts, strict=True)]
        )
        exemplars["round"], exemplars["box"] = joined["exemplar_rounds"], joined["exemplar_boxes"]
        exemplars["photo"] = self.split.mining[joined["exemplar_places"]]
        detections = best_detections(
            self.validation.pyramids, self.split.validation, joined["filters"], self.run
        )
        gallery = make_gallery(
            np.concatenate([exemplars, detections]), self.photos, self.settings.grid, self.run
        )
        labels = np.repeat(np.arange(len(counts)), counts)
        return PartBank(
            self.settings,
            joined["filters"],
            joined["biases"],
            labels,
            joined["rounds"],
            joined["curves"],
            gallery,
        )

    def _pyramids(self, numbers: np.ndarray, run: Run) -> list[Pyramid]:
        building = partial(photo_pyramids, grid=self.settings.grid, backbone=self.backbone)
        batches = run.map(building, run.batches([self.photos[i] for i in numbers]))
        return [pyramid for batch in batches for pyramid in batch]


def _shown_exemplars(
    candidates: Candidates, selected: Selected, per_round: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The part, round and window of each seed, and of the best few exemplars of each round it reached."""
    rounds, places = np.divmod(np.arange(candidates.exemplars.shape[1]) + per_round - 1, per_round)
    shown = (rounds == 0) | (places < EXEMPLARS_PER_ROUND)
    windows = candidates.exemplars[selected.seeds]
    parts, columns = np.nonzero(shown & (rounds <= selected.rounds[:, None]) & (windows >= 0))
    return parts, rounds[columns], windows[parts, columns]


def _is_small(settings: PartsSettings) -> bool:
    """Whether a class takes seconds and about a hundred megabytes."""
    pixels, seeds = settings.expansion.photos * settings.grid.pixels, settings.seeding.per_class
    return settings.grid.feature == "hog" and pixels <= _SMALL_PIXELS and 0 < seeds <= _SMALL_SEEDS


def _parts_only(settings: PartsSettings) -> list[object]:
    """A classifier's other settings do not change its parts."""
    return [getattr(settings, stage.name) for stage in fields(PartsSettings)]
