"""The evidence that two shots show one place.

A search verifies 200 candidates, which costs as much as indexing 20 photos. Here each shot is verified
against its few nearest, and the summaries say what is common in place of the other candidates.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from sceneparts.matching.copies.decoding import CodeDecoder
from sceneparts.matching.verify.correspondences import QueryCodes
from sceneparts.matching.verify.verification import compare_roughly
from sceneparts.retrieve.describe import WHOLE
from sceneparts.retrieve.groups.collection import Collection
from sceneparts.retrieve.groups.layouts import fit_by_view
from sceneparts.retrieve.groups.memory import Memory, PairValues, Values
from sceneparts.retrieve.groups.nearest import Nearest
from sceneparts.retrieve.ranking import EntryRanker
from sceneparts.retrieve.store.rows import Rows
from sceneparts.runtime.execution import Run

LISTED = 20
"""The nearest summaries that are kept for each picture. The last shows how alike its look-alikes are."""

_VERIFIED, _COPIES_TRIED = 4, 8
_PARTNERS, _SHARED_VIEW = 12.0, 5.0  # In strength. A search claims a place from 4.6.
_MOST_MARGIN, _MARGIN_AMONG_FEW = 1.7, 1.5
_TURNED_GAIN = 0.1  # In the cosine of two layouts.


class Links:
    """A shot goes by the row of its best copy. `partners` holds those that surely match it, with weights."""

    def __init__(
        self,
        collection: Collection,
        shots: Sequence[Sequence[int]],
        nearest: Nearest,
        searcher: EntryRanker,
        memory: Memory,
    ) -> None:
        self._nearest, self._ranker = nearest, searcher.describer.ranker
        self._caution = searcher.describer.options.verification.caution
        self._shot_of = {row: shot[0] for shot in shots for row in shot}
        self._copies = {shot[0]: self._most_telling_first(shot) for shot in shots}
        self._usual: dict[int, float] = {}
        given = searcher.store, searcher.describer.settings.verification.spacing
        self._upright = PairValues("Verifying", partial(_strengths, *given), collection, memory)
        turning = partial(_turned_strengths, *given, searcher.describer.decoder)
        self._turned = PairValues("Verifying at other turns", turning, collection, memory)
        self.partners: dict[int, dict[int, float]] = defaultdict(dict)

    def save(self) -> None:
        self._upright.save()
        self._turned.save()

    def find_partners(self, layouts: Nearest | None, run: Run) -> None:
        pairs = [(shot, other) for shot in sorted(self._copies) for other in self.near([shot], _VERIFIED)]
        self._upright.take((self._rows(*pair) for pair in pairs), run)
        for pair in pairs:
            self._note(*pair, self.weight(*pair))
        if layouts:
            sideways = [pair for shot in sorted(self._copies) for pair in self._sideways(shot, layouts)]
            self._turned.take((self._rows(*pair) for pair in sideways), run)
            for pair in sideways:  # Look-alikes do not lie on their sides, so this needs no margin.
                self._note(
                    *pair, _MOST_MARGIN * self._turned[self._rows(*pair)][0] / self._caution / _PARTNERS
                )

    def near(self, shots: Iterable[int], count: int) -> list[int]:
        """The other shots that are most like the first of these."""
        rows = self._nearest.outside([row for shot in shots for row in self._copies[shot]], count)
        return list(dict.fromkeys(self._shot_of[row] for row in rows))

    def weight(self, shot: int, other: int) -> float:
        """1 or more for partners. Look-alike streets match too, but are no more alike than many others."""
        strength = self._strength(shot, other) / _PARTNERS
        if strength * _MOST_MARGIN < 1:
            return strength
        usual = (self._usual_likeness(shot) + self._usual_likeness(other)) / 2
        least = 1 if self._has_look_alikes(shot) and self._has_look_alikes(other) else _MARGIN_AMONG_FEW
        return strength * min(max(self.likeness(shot, other) / max(usual, 1e-9), least), _MOST_MARGIN)

    def sharing_a_view(self, cover: int, others: Sequence[int]) -> list[int]:
        self._upright.take([self._rows(cover, other) for other in others], Run(1))
        return [other for other in others if self._strength(cover, other) >= _SHARED_VIEW]

    def likeness(self, shot: int, other: int) -> float:
        return self._likeness(*self._rows(shot, other))

    def best_partner(self, shot: int) -> int:
        return min(self.partners[shot], key=lambda other: (-self.partners[shot][other], other))

    def _rows(self, shot: int, other: int) -> tuple[int, int]:
        return self._copies[shot][0], self._copies[other][0]

    def _strength(self, shot: int, other: int) -> float:
        return self._upright[self._rows(shot, other)][0] / self._caution

    def _note(self, shot: int, other: int, weight: float) -> None:
        if weight >= 1:
            self.partners[shot][other] = self.partners[other][shot] = max(
                weight, self.partners[shot].get(other, 0)
            )

    def _likeness(self, row: int, other: int) -> float:
        return self._ranker.likeness(*self._nearest.descriptions[[[row], [other]]]).item()

    def _has_look_alikes(self, shot: int) -> bool:
        """Not in a small collection, or where copies fill its list."""
        listed = self._nearest.others[self._copies[shot][0]].tolist()
        return listed[-1] >= 0 and len({self._shot_of[row] for row in listed}) > LISTED // 2

    def _usual_likeness(self, shot: int) -> float:
        if shot not in self._usual:
            listed = self._nearest.others[row := self._copies[shot][0]]
            self._usual[shot] = self._likeness(row, int(listed[listed >= 0][-1]))
        return self._usual[shot]

    def _most_telling_first(self, rows: Sequence[int]) -> list[int]:
        """The best copy may be a mirrored one, so a shot is verified by the one most like another picture."""

        def reach(row: int) -> float:
            return self._nearest.between(row, self._nearest.outside([row, *rows], 1)).sum()

        first = max(rows[:_COPIES_TRIED], key=reach) if len(rows) > 1 else rows[0]
        return [first, *(row for row in rows if row != first)]

    def _sideways(self, shot: int, layouts: Nearest) -> list[tuple[int, int]]:
        """The pair with the most alike layout, if a quarter turn makes it so."""
        pairs = [(shot, self._shot_of[row]) for row in layouts.outside(self._copies[shot], 1)]
        fits = [fit_by_view(*layouts.descriptions[list(self._rows(*pair))]) for pair in pairs]
        return [
            pair for pair, fit in zip(pairs, fits, strict=True) if fit[1:4].max() >= fit[0] + _TURNED_GAIN
        ]


def _strengths(store: Rows, spacing: float, first: int, others: Sequence[int]) -> list[Values]:
    stored = store.codes([first, *others])
    found = compare_roughly(QueryCodes(stored.pop(first), spacing, WHOLE), stored) if first in stored else {}
    return [(found[other].strength if other in found else 0.0,) for other in others]


def _turned_strengths(
    store: Rows, spacing: float, decoder: CodeDecoder | None, first: int, others: Sequence[int]
) -> list[Values]:
    stored = store.codes([first, *others])

    def strength(other: int) -> float:
        if not (decoder and {first, other} <= stored.keys()):
            return 0.0
        view = 1 + int(
            fit_by_view(decoder.layout(stored[first]), decoder.layout(stored[other]))[1:4].argmax()
        )
        query = QueryCodes(decoder.in_view(stored[first], view), spacing, WHOLE)
        return compare_roughly(query, {other: stored[other]})[other].strength

    return [(strength(other),) for other in others]
