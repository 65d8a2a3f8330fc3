"""The tables of Blocks that Shout."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from sceneparts.classify.encode.table import PARTS
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.experiments.trials import Trials
from sceneparts.report.page import ResultTable
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import serial_libraries
from sceneparts.settings import override

STEPS = (3, 4, 5)
PARTS_PER_CLASS = (10, 20, 30, 40, 50)

_TITLES = {"vq": "VQ", "kcb": "KCB", "llc": "LLC", "fisher": "Fisher"}
_STACKED_AT_STEP = {"llc": 4, "fisher": 5}
_STACKS = {"BoP": (), "LLC + BoP": ("llc",), "Fisher + BoP": ("fisher",)}
_FIGURES = ["accuracy", "mean_ap"]


def scene_tables(trials: Trials, settings: ClassifierSettings) -> Iterator[ResultTable]:
    """Yield each table as soon as it is measured. Finished passes come from the cache."""
    settings = override(settings, {"parts.per_class": max(PARTS_PER_CLASS), "parts.regions": "1x1+2x2"})

    def measured(
        name: str, changes: Mapping[str, Any], measure: Callable[[ClassifierSettings], Arrays]
    ) -> Arrays:
        changed = override(settings, changes)
        with serial_libraries:
            return trials.run.cache.remember((name, trials.key, changed), partial(measure, changed))

    dense = {}
    for step in STEPS:
        stacked = [name for name, at in _STACKED_AT_STEP.items() if at == step]
        changes = {"stack.encoding": "+".join(_TITLES), "words.step": step, "fisher.step": step}
        dense[step] = measured("dense", changes, partial(trials.dense_pass, stacked=stacked))
    yield ResultTable(
        "Dense encodings",
        ["encoding", "step", *_FIGURES],
        [[title, step, *dense[step][name].tolist()] for name, title in _TITLES.items() for step in STEPS],
        "Table 1 of Blocks that Shout. Accuracy is the mean over classes.",
    )
    grams = {name: dense[step][f"gram.{name}"] for name, step in _STACKED_AT_STEP.items()}
    parts = measured("stacks", {}, partial(_stacks, trials, grams))
    yield ResultTable(
        "Parts per class",
        ["method", "parts", *_FIGURES],
        [
            [stack, count, *parts[f"{stack} {count}"].tolist()]
            for stack in _STACKS
            for count in PARTS_PER_CLASS
        ],
        "Tables 2 and 4. LLC has step 4 and Fisher step 5.",
    )
    all_parts = parts[f"BoP {max(PARTS_PER_CLASS)}"].tolist()
    yield ResultTable(
        "Pooling of parts",
        ["regions", *_FIGURES],
        [["1x1", *parts["whole"].tolist()], ["1x1+2x2", *all_parts]],
        "Table 3.",
    )
    steps = {"words.step": _STACKED_AT_STEP["llc"], "fisher.step": _STACKED_AT_STEP["fisher"]}
    changes = {"stack.encoding": "llc+fisher", **steps, "sift.root": False}
    plain = measured("plain", changes, partial(trials.dense_pass, stacked=()))
    yield ResultTable(
        "RootSIFT against SIFT",
        ["encoding", "descriptor", *_FIGURES],
        [
            [_TITLES[name], descriptor, *results[name].tolist()]
            for name, step in _STACKED_AT_STEP.items()
            for descriptor, results in (
                ("RootSIFT" if settings.sift.root else "SIFT", dense[step]),
                ("SIFT", plain),
            )
        ],
        "Section 4.",
    )
    random = measured("random", {"seeding.method": "random"}, partial(_parts_alone, trials))
    yield ResultTable(
        "Superpixel against random seeds",
        ["seeds", *_FIGURES],
        [[settings.seeding.method, *all_parts], ["random", *random[PARTS].tolist()]],
        "Section 2.1. Parts alone, from equal numbers of seeds.",
    )


def _stacks(trials: Trials, dense: Mapping[str, np.ndarray], settings: ClassifierSettings) -> Arrays:
    """A class's best 10 parts are the first of its best 50, so one bank serves every row."""
    scores, places = trials.part_scores(settings)
    results = {"whole": trials.figures({PARTS: trials.part_gram(scores[:, :1])}, settings)}
    for count in PARTS_PER_CLASS:
        gram = trials.part_gram(scores[..., places < count])
        for stack, others in _STACKS.items():
            results[f"{stack} {count}"] = trials.figures(
                {PARTS: gram, **{n: dense[n] for n in others}}, settings
            )
    return results


def _parts_alone(trials: Trials, settings: ClassifierSettings) -> Arrays:
    scores, _ = trials.part_scores(settings)
    return {PARTS: trials.figures({PARTS: trials.part_gram(scores)}, settings)}
