"""The photo sets that place search is measured on, and indexes of them."""

import csv
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneparts import PlaceIndex
from sceneparts.images.positions import read_positions
from sceneparts.retrieve.evaluation import PlaceEvaluation, evaluate

TRUTH = {
    "day": "gardens_point/truth_day_left.csv",
    "night": "gardens_point/truth_night_right.csv",
    "streets": "msls_london/truth.csv",
    "railway": "nordland/truth.csv",
}
SINGLE_SETS = ("day", "night", "streets")
PEER = sys.executable, str(Path(__file__).with_name("peer.py"))


@dataclass(frozen=True)
class Bench:
    """`data` holds the photo sets. Indexes are kept in `work`, so measurements can share them."""

    data: Path
    work: Path
    peer: tuple[str, ...] = PEER
    """The command that runs a peer, or nothing to leave the peers out."""

    def folder(self, name: str) -> Path:
        return (self.data / TRUTH[name]).parent

    def correct(self, name: str) -> dict[Path, list[Path]]:
        """Each query's correct photos, with the queries in the order of their route."""
        pairs: dict[Path, list[Path]] = {}
        with (self.data / TRUTH[name]).open() as file:
            for row in csv.DictReader(file):
                pairs.setdefault(self.folder(name) / row["query"], []).append(
                    self.folder(name) / row["database"]
                )
        return pairs

    def index(self, folder: Path, preset: str = "default", changes: dict | None = None) -> PlaceIndex:
        label = "-".join([folder.parent.name, folder.name, preset, *map(str, (changes or {}).values())])
        index = PlaceIndex(self.work / f"{label}.index", preset, changes)
        index.sync(folder)
        return index

    def route(self, name: str, side: str) -> list[Path]:
        """The `queries` or the `database`, in the order of capture."""
        folder = self.folder(name)
        if name == "streets":
            return [folder / file for file, _ in read_positions(folder / "positions.csv") if side in file]
        return list(self.correct(name)) if side == "queries" else sorted((folder / side).iterdir())

    def route_map(self, name: str, preset: str = "default") -> PlaceIndex:
        index = PlaceIndex(self.work / f"{self.folder(name).name}-route-{preset}.index", preset)
        index.sync(self.route(name, "database"))
        return index

    def evaluation(self, name: str, index: PlaceIndex) -> PlaceEvaluation:
        return evaluate(index, list(self.correct(name)), self.data / TRUTH[name])

    def database(self, name: str, preset: str = "default", changes: dict | None = None) -> PlaceIndex:
        return self.index(self.folder(name) / "database", preset, changes)


def percent(values) -> float:
    return round(100 * float(np.mean(values)), 1)
