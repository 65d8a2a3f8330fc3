"""Gathering shots by place. Each group grows round one cover, so a walk cannot chain into a single group.

Every shot is verified against a few others, and two are partners if the evidence is strong. A group
then spreads from partner to partner for as long as each new shot also shares a view with the cover.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from sceneparts.matching.verify.correspondences import QueryCodes
from sceneparts.matching.verify.verification import compare_roughly
from sceneparts.retrieve.describe import WHOLE
from sceneparts.retrieve.groups.collection import Collection
from sceneparts.retrieve.groups.memory import Memory, PairValues
from sceneparts.retrieve.groups.nearest import Nearest
from sceneparts.retrieve.ranking import EntryRanker
from sceneparts.retrieve.store.rows import Rows
from sceneparts.runtime.execution import Run

LISTED = 20
"""The nearest that are kept for each picture. The last shows how alike its look-alikes are."""

_VERIFIED, _REACHED, _WITNESSES = 4, 8, 3
_PARTNERS, _SHARED_VIEW = 12.0, 5.0
_MOST_MARGIN, _MARGIN_AMONG_FEW = 2.0, 1.5

Place = dict[int, int]
"""Each of its shots, with the one that it matched. The cover comes first, with itself."""


def gather_places(
    collection: Collection,
    shots: Sequence[Sequence[int]],
    nearest: Nearest,
    ranker: EntryRanker,
    memory: Memory,
    run: Run,
) -> list[Place]:
    """A shot goes by the row of its best copy. One that matches nothing is in no place."""
    measure = partial(_strengths, ranker.store, ranker.describer.settings.verification.spacing)
    with PairValues("Verifying", measure, collection, memory) as strengths:
        links = _Links(shots, nearest, strengths, ranker, run)
        partners, places, home = links.partners, list[Place](), dict[int, Place]()
        for cover in run.track(sorted(partners, key=lambda shot: (-links.support(shot), shot)), "Grouping"):
            if cover not in home and links.best_partner(cover) not in home:
                places.append(place := _grown(cover, links, home))
                home |= dict.fromkeys(place, place)
    # What is left has its best partner in a place, but shares too little with the cover.
    for shot in sorted(partners.keys() - home.keys()):
        home[links.best_partner(shot)][shot] = links.best_partner(shot)
    return places


class _Links:
    """The evidence between shots. `partners` holds each one's, with their weights."""

    def __init__(
        self,
        shots: Sequence[Sequence[int]],
        nearest: Nearest,
        strengths: PairValues,
        ranker: EntryRanker,
        run: Run,
    ) -> None:
        self._nearest, self._strengths, self._ranker = nearest, strengths, ranker.describer.ranker
        self._caution = ranker.describer.options.verification.caution
        self._copies = {shot[0]: shot for shot in shots}
        self._shot_of = {row: shot[0] for shot in shots for row in shot}
        self._usual: dict[int, float] = {}
        wanted = {shot: self.near([shot], _VERIFIED) for shot in sorted(self._copies)}
        strengths.take(wanted, run)
        self.partners: dict[int, dict[int, float]] = defaultdict(dict)
        for shot, others in wanted.items():
            for other in others:
                if (weight := self.weight(shot, other)) >= 1:
                    weight = max(weight, self.partners[shot].get(other, 0))
                    self.partners[shot][other] = self.partners[other][shot] = weight
        self.partners = dict(self.partners)

    def near(self, shots: Iterable[int], count: int) -> list[int]:
        """The other shots that are most like the first of these."""
        rows = self._nearest.outside([row for shot in shots for row in self._copies[shot]], count)
        return list(dict.fromkeys(self._shot_of[row] for row in rows))

    def weight(self, shot: int, other: int) -> float:
        """1 or more for partners. Look-alike streets match too, but are no more alike than their like."""
        strength = self._strengths[shot, other][0] / self._caution / _PARTNERS
        if strength * _MOST_MARGIN < 1:
            return strength
        usual = (self._usual_likeness(shot) + self._usual_likeness(other)) / 2
        least = 1 if self._nearest.others[shot, -1] >= 0 else _MARGIN_AMONG_FEW
        return strength * min(max(self.likeness(shot, other) / max(usual, 1e-9), least), _MOST_MARGIN)

    def sharing_a_view(self, cover: int, others: Sequence[int]) -> list[int]:
        self._strengths.take({cover: others}, Run(1))
        return [o for o in others if self._strengths[cover, o][0] >= _SHARED_VIEW * self._caution]

    def likeness(self, shot: int, other: int) -> float:
        summaries = self._nearest.descriptions
        return self._ranker.likeness(summaries[[shot]], summaries[[other]]).item()

    def best_partner(self, shot: int) -> int:
        return min(self.partners[shot], key=lambda other: (-self.partners[shot][other], other))

    def support(self, shot: int) -> float:
        return sum(np.log1p(sorted(self.partners[shot].values())))

    def _usual_likeness(self, shot: int) -> float:
        if shot not in self._usual:
            listed = self._nearest.others[shot]
            self._usual[shot] = self.likeness(shot, int(listed[listed >= 0][-1]))
        return self._usual[shot]


def _grown(cover: int, links: _Links, taken: dict[int, Place]) -> Place:
    """Nothing spreads through the cover itself, so neither one false link nor a collage joins two places."""
    place, tried = {cover: cover}, {cover}

    def untried(shots: Iterable[int]) -> list[int]:
        return sorted({shot for shot in shots if shot not in tried and shot not in taken})

    def admit(new: list[int]) -> None:
        tried.update(new)
        while new:
            place.update(dict.fromkeys(new, cover))
            tried.update(reached := untried(other for shot in new for other in links.partners.get(shot, ())))
            new = links.sharing_a_view(cover, reached)

    def is_witnessed(shot: int) -> bool:
        """One that has partners of its own needs a second link, which does not pass through the cover."""
        members = sorted(list(place)[1:], key=lambda member: (-links.likeness(shot, member), member))
        alone = not links.partners.get(shot, {}).keys() - {cover}
        return alone or any(links.weight(shot, member) >= 1 for member in members[:_WITNESSES])

    admit([links.best_partner(cover)])
    # Another visit, or another burst, has its partners among its own photos.
    size = 0
    while size < (size := len(place)):
        for shot in links.sharing_a_view(
            cover, untried([*links.partners[cover], *links.near(place, _REACHED)])
        ):
            if shot not in tried and links.weight(cover, shot) >= 1 and is_witnessed(shot):
                admit([shot])
    return place


def _strengths(store: Rows, spacing: float, first: int, others: Sequence[int]) -> list[Sequence[float]]:
    stored = store.codes([first, *others])
    found = compare_roughly(QueryCodes(stored.pop(first), spacing, WHOLE), stored) if first in stored else {}
    return [(found[other].strength if other in found else 0.0,) for other in others]
