"""Large indexes: time, memory and recall at a million entries, and what the shortcuts cost at 10,000."""

import hashlib
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from places_sets import Bench, percent
from timing import milliseconds, usage

from sceneparts import PlaceIndex
from sceneparts.encoding.pooling import unit_length
from sceneparts.encoding.vlad import Vlad
from sceneparts.features.local import local_features
from sceneparts.images import as_photo, decode, find_photos
from sceneparts.retrieve.ranking import Allowed
from sceneparts.retrieve.store.rows import Content
from sceneparts.retrieve.store.sources import Source
from sceneparts.retrieve.store.writing import Record
from sceneparts.runtime.execution import Run, spans


def million(
    bench: Bench, kinds=("copies", "blends"), rows=("costs", "sketches", "exact"), sizes=(1_000_000,)
) -> dict:
    """The streets and the campus among strangers, beside the streets alone. Each index takes 15 GB."""
    results = {}
    for kind, size in product(kinds, map(int, sizes)):
        with PlaceIndex(bench.work / f"million-{kind}.index") as index, bench.database("streets") as small:
            index.sync([bench.folder(name) / "database" for name in ("streets", "night")])
            _add_strangers(bench, index, size, STRANGERS[kind])
            if "costs" in rows:
                results[f"{size} {kind} costs"] = _costs(bench, {"small": small, "large": index})
            for row in sorted({"sketches", "exact"} & set(rows), reverse=True):
                index.tune({"shortlist.exact_up_to": size if row == "exact" else 0})
                results[f"{size} {kind} {row}"] = {
                    name: _recall(bench, name, index) for name in ("streets", "night")
                }
    return results


def _copy(first: np.ndarray, _second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With an eighth of its bits flipped."""
    flips = np.bitwise_and.reduce(np.frombuffer(rng.bytes(3 * first.nbytes), np.int64).reshape(3, -1))
    return np.where(first == 0, 0, first ^ flips)


def _blend(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each word from one of two photos. Noise makes a copy less like any query; this does not."""
    return np.where(rng.random(len(first)) < 0.5, first, second)


STRANGERS = {"copies": _copy, "blends": _blend}


def _add_strangers(bench: Bench, index: PlaceIndex, size: int, summary: Callable) -> None:
    """Each has a `summary` made from two real photos', and the codes of the first."""
    if len(index) >= size:
        return
    with bench.index(_distractors(bench, 3000)) as others:
        parents = [others.store.content(entry.id) for entry in others.entries()]
    words = np.array([np.frombuffer(parent.summary, np.int64) for parent in parents])

    def content(number: int) -> Content:
        rng = np.random.default_rng(number)
        first, second = rng.integers(len(parents), size=2)
        return replace(parents[first], summary=summary(words[first], words[second], rng).tobytes())

    fill(index, size, content)


def _recall(bench: Bench, name: str, index: PlaceIndex) -> dict:
    """Upright only: the other turns would triple the time of an exact scan."""
    searcher, correct = index.searcher, bench.correct(name)

    def outcome(query: Path) -> tuple[bool, bool, bool]:
        ranking = searcher.rank([searcher.describer.for_query(as_photo(query))], Allowed(), Run(1))
        right = [Path(index.entry(i).image) in correct[query] for i in ranking.ids[:5].tolist()]
        return right[0], any(right), ranking.claims(1)

    first, five, claimed = np.array(index.run.map(outcome, list(correct))).T
    claims = {"right_claims": int((claimed & first).sum()), "wrong_claims": int((claimed & ~first).sum())}
    return {"recall_at_1": percent(first), "recall_at_5": percent(five)} | claims


def memory(bench: Bench) -> dict:
    """Time and peak memory of the commands, for few photos and for many."""
    photos, results = sorted(_distractors(bench, 9000).iterdir()), {}
    for count in (500, 2000, 8000):
        with tempfile.TemporaryDirectory() as scratch:
            for photo in photos[:count]:
                Path(scratch, photo.name).symlink_to(photo)
            path = Path(scratch, "a.index")
            results[count] = {"index": usage("index", scratch, "-o", path)}
            if count <= 2000:  # A short shortlist saves time, and is held for only one query at a time.
                options = "-o", Path(scratch, "pairs.txt"), "--set", "verification.candidates=2"
                results[count]["pairs"] = usage("pairs", path, *options)
    return results


def deep_scale(bench: Bench) -> dict:
    """The deep preset on the streets alone, and among 9,000 other real pictures."""
    with bench.database("streets", "deep") as small:
        path = Path(shutil.copy(small.path, bench.work / "deep-10000.index"))
        indexing = usage("index", _distractors(bench, 9000), "-o", path)
        with PlaceIndex(path) as index:
            found = bench.evaluation("streets", index).document()
            costs = _costs(bench, {"1,000": small, "10,000": index})
    rates = {name: found[name] for name in ("recall_at_1", "recall_at_20")}
    return {"indexing 9,000 more": indexing, "among 10,000": rates} | costs


def compression(bench: Bench, rows=("floats", "signs", "verified", "longer")) -> dict:
    """Street queries among 10,000 real pictures: the 1,000 streets, and other photos as distractors.

    The scan is exact, so the shortcuts are sign coding and verifying only a shortlist.
    """
    tunings = {
        "signs": {"regions.count": 0, "verification.candidates": 0},
        "verified": {},
        "longer": {"verification.candidates": 1000},
    }
    results = {}
    for row in rows:
        with bench.index(bench.folder("streets") / "database", changes={"vocabulary.seed": 1}) as index:
            index.sync(_distractors(bench, 9000))
            if row == "floats":
                ranks = _float_ranks(bench, index)
            else:
                evaluation = bench.evaluation("streets", index.tune(tunings[row]))
                ranks = np.array([outcome.ranks[0] for outcome in evaluation.scored])
        results[row] = {f"recall_at_{depth}": percent(ranks <= depth) for depth in (1, 20, 200)}
    return results


def _costs(bench: Bench, indexes: dict[str, PlaceIndex]) -> dict:
    """Processor time on one core, taken in turns."""
    queries, warm, cold = list(bench.correct("streets"))[::10], defaultdict(list), defaultdict(list)
    for query in queries * 2:
        for name, index in indexes.items():
            index.run, start = Run(1), time.process_time()
            index.search(query)
            warm[name].append(time.process_time() - start)
    for query in queries[::10]:
        for name, index in indexes.items():
            cold[name].append(usage("search", index.path, query, "--jobs", 1))
    return {
        name: {
            "warm_query": milliseconds(warm[name][len(queries) :]),
            "new_process": {key: np.median([used[key] for used in cold[name]]) for key in ("s", "core_s")},
            "peak_mb": usage("search", index.path, *queries[:20], "--jobs", 2)["peak_mb"],
            "disk_bytes_per_entry": index.path.stat().st_size // len(index),
        }
        for name, index in indexes.items()
    }


def grow(index: PlaceIndex, size: int) -> None:
    """Add sets of copies of its entries. Each set has the same half of its bits flipped throughout, so
    that its entries match each other as the originals do, and nothing else."""
    originals = [index.store.content(entry.id) for entry in index.entries() if entry.is_file]

    def content(number: int) -> Content:
        flips = np.frombuffer(np.random.default_rng(number // len(originals)).bytes(8), np.int64)
        original = originals[number % len(originals)]
        local, summary = index.store.read_codes(original.codes), np.frombuffer(original.summary, np.int64)
        summary, codes = (np.where(old == 0, 0, old ^ flips) for old in (summary, local.codes))
        return replace(original, summary=summary.tobytes(), codes=replace(local, codes=codes).to_bytes())

    fill(index, size, content)


def fill(index: PlaceIndex, size: int, content: Callable[[int], Content]) -> None:
    """Add entries until there are `size`, with the content that each one's number gives."""

    def record(number: int) -> Record:
        name = f"copy {number}"
        return Record(Source(name, None, hashlib.sha256(name.encode()).digest()), content(number))

    numbers = range(len(index), size)
    for span in spans(len(numbers), 128):  # As indexing commits them, which sets the layout on disk.
        index.store.put([record(number) for number in numbers[span]])
    index.keep_sketches()


def _distractors(bench: Bench, count: int) -> Path:
    """The mirrored streets, which are the hardest, and then the other sets' photos and their mirrors."""
    folder = bench.work / f"distractors-{count}"
    if not folder.exists():
        folder.mkdir()
        streets = find_photos([bench.folder("streets") / "database"])
        others = find_photos([bench.data / name for name in ("gardens_point", "sun8", "scene15")])
        photos = [as_photo(path).mirror() for path in streets + others] + [as_photo(path) for path in others]
        for number, photo in enumerate(photos[:count]):
            Image.fromarray(decode(photo, 120_000).rgb).save(folder / f"{number}.jpg", quality=92)
    return folder


def _float_ranks(bench: Bench, index: PlaceIndex) -> np.ndarray:
    """The same VLAD without compression, and with unit length for each word: 61 KB a photo."""
    vocabulary, settings = index.searcher.describer.vocabulary, index.settings.stored.features
    encoder, correct = Vlad(vocabulary.words), bench.correct("streets")

    def vector(path: Path) -> np.ndarray:
        descriptors = local_features(
            decode(as_photo(path), settings.pixels, enlarge=True), None, settings
        ).descriptors
        sums = encoder.accumulate(vocabulary.embed(descriptors), np.zeros(len(descriptors)), 1)
        return unit_length(unit_length(sums.reshape(vocabulary.words.shape)).ravel())

    paths = [Path(entry.image) for entry in index.entries()]
    order = np.argsort(
        -np.array(index.run.map(vector, list(correct))) @ np.array(index.run.map(vector, paths)).T
    )
    return np.array(
        [
            next(r for r, i in enumerate(row, 1) if paths[i] in correct[q])
            for q, row in zip(correct, order, strict=True)
        ]
    )
