"""Where a camera is along the routes: a Bayes filter over their slots, and being off the map.

It learns the camera's speed and direction as a histogram of steps, and whether the order of the frames
says anything at all. Only the likeliest slots are kept, so a step costs the same on any map.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneparts.matching.verify.evidence import CLAIMED

# The likelihood of an entry that matches nothing, where a place off the map has 1.
_NO_MATCH, _NO_MATCH_WHEN_COASTING = 0.03, 1.0
_STEPS = np.arange(-16, 17)
_USUAL_STEPS = np.exp(-abs(_STEPS - 0.3) / 2) * np.where(_STEPS < 0, 0.6, 1)
_USUAL_STEPS /= _USUAL_STEPS.sum()
_USUAL_SHARE, _FORGETTING, _STEP_BLUR = 0.15, 0.15, (0.1, 0.8, 0.1)
_JUMP = 0.02
_ARRIVAL = 4e-4  # That a lost camera comes upon one given entry.
_JUNCTION = 0.1
_MOST_SLOTS = 256

_FIRST_TRUST, _LEAST_TRUST, _MOST_TRUST, _SHUFFLED = 1.0, -9.0, 12.0, -2.0  # Log odds.
_SHARPNESS, _ELSEWHERE, _CONTINUING, _MOST_SURPRISE = 1.3, 110.0, 0.7, 1000

_NEAR = 2  # Slots.
_SUPPORT, _AGAINST = 60.0, 0.7
_LEAST_FOOTING, _FOOTING_DECAY = 0.25, 0.95


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one frame says by itself: what its candidates' matches add to their `likelihoods`, and the
    `odds` of their confidence.

    Frames of a camera that stands still have the same `view`.
    """

    slots: np.ndarray
    likelihoods: np.ndarray
    odds: np.ndarray
    view: int

    @property
    def claimed(self) -> np.ndarray:
        return self.odds >= CLAIMED / (1 - CLAIMED)

    @cached_property
    def alone(self) -> "Masses":
        """Where it puts the camera, without the other frames."""
        weights = (_NO_MATCH + self.likelihoods) ** _SHARPNESS
        return Masses.summed(self.slots, weights / (weights.sum() + _ELSEWHERE))


@dataclass(frozen=True, eq=False)
class Masses:
    """Probabilities over rising `slots`. What they leave of 1 is `lost`."""

    slots: np.ndarray
    values: np.ndarray

    @staticmethod
    def summed(slots: np.ndarray, values: np.ndarray) -> "Masses":
        distinct, places = np.unique(slots, return_inverse=True)
        sums = np.bincount(places.ravel(), values.ravel(), len(distinct))
        kept = np.sort(np.argsort(-sums)[:_MOST_SLOTS])
        return Masses(distinct[kept], sums[kept])

    @property
    def lost(self) -> float:
        return max(1 - self.values.sum(), 1e-9)

    def at(self, slots: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.slots, slots)
        return np.where(np.append(self.slots, -1)[places] == slots, np.append(self.values, 0)[places], 0)

    def around(self, slots: np.ndarray) -> np.ndarray:
        return self.at(slots[:, None] + np.arange(-_NEAR, _NEAR + 1)).sum(axis=1)

    def moved(self, steps: np.ndarray) -> "Masses":
        return Masses.summed(self.slots[:, None] + _STEPS, self.values[:, None] * steps)


_NOWHERE = Masses(np.zeros(0, np.int64), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Expectation:
    """Where the other frames put this one. `trust` is the log odds that their order means something.

    `footing`, up to 1, is how surely a recent one matched by itself. Two look-alike corridors give a
    chain of weak matches, which must not add up to a claim.
    """

    masses: Masses
    trust: float
    footing: float
    no_match: float

    @property
    def shuffled(self) -> bool:
        return self.trust < _SHUFFLED

    def likeliest(self, count: int, least: float) -> np.ndarray:
        best = np.argsort(-self.masses.values)[:count]
        return self.masses.slots[best[self.masses.values[best] > least]]

    def of(self, slots: np.ndarray) -> np.ndarray:
        return self.masses.at(slots) + self.masses.lost * _ARRIVAL

    def joined(self, other: "Expectation") -> "Expectation":
        """With what the frames on the other side say."""
        ours, theirs = self.masses, other.masses
        slots, lost = np.union1d(ours.slots, theirs.slots), ours.lost * theirs.lost
        values = self.of(slots) * other.of(slots) / _ARRIVAL - lost * _ARRIVAL
        masses = Masses(slots, values / (values.sum() + lost))
        return Expectation(masses, self.trust + other.trust, max(self.footing, other.footing), self.no_match)

    def after(self, seen: Sighting) -> Masses:
        """Bayes' rule."""
        masses = self.masses
        unseen = ~np.isin(masses.slots, seen.slots)
        values = np.append(
            self.of(seen.slots) * (self.no_match + seen.likelihoods), self.no_match * masses.values[unseen]
        )
        return Masses.summed(
            np.append(seen.slots, masses.slots[unseen]), values / (values.sum() + masses.lost)
        )

    def confidences(self, seen: Sighting) -> np.ndarray:
        """Each candidate's own, raised if it was expected and lowered if the camera may be elsewhere.

        Another candidate that is sure too is no rival: the map may hold a place twice.
        """
        support = (
            1 - _AGAINST * (1 - self.masses.lost) + _SUPPORT * self.footing * self.masses.around(seen.slots)
        )
        supported, posterior = _probability(seen.odds * support), self.after(seen)
        apart = abs(seen.slots[:, None] - seen.slots) > _NEAR
        agreeing = posterior.around(seen.slots) + apart @ (posterior.at(seen.slots) * supported)
        own = _probability(seen.odds)
        return own + _probability(np.exp(self.trust)) * (supported * np.minimum(agreeing, 1) - own)


@dataclass(frozen=True, eq=False)
class Outlook:
    """A `strict` expectation, which takes a frame that matches nothing to be off the map, makes the claims.

    A `coasting` one drives on, as through a tunnel. It ranks the entries when the strict one is lost.
    """

    strict: Expectation
    coasting: Expectation

    def joined(self, other: "Outlook") -> "Outlook":
        return Outlook(self.strict.joined(other.strict), self.coasting.joined(other.coasting))

    def probabilities(self, seen: Sighting) -> np.ndarray:
        strict = self.strict.after(seen)
        return strict.at(seen.slots) + strict.lost * self.coasting.after(seen).at(seen.slots)


class Belief:
    """Call `expect` and then `update` for each frame. One that goes `backwards` gets the last frame first."""

    def __init__(self, *, backwards: bool = False) -> None:
        self._strict, self._coasting = (_Filter(n, backwards) for n in (_NO_MATCH, _NO_MATCH_WHEN_COASTING))

    def expect(self, view: int) -> Outlook:
        return Outlook(self._strict.expect(view), self._coasting.expect(view))

    def update(self, outlook: Outlook, seen: Sighting, slots: int) -> None:
        """`slots` is the size of the map."""
        self._strict.update(outlook.strict, seen, slots)
        self._coasting.update(outlook.coasting, seen, slots)


class _Filter:
    def __init__(self, no_match: float, backwards: bool) -> None:
        self._no_match = no_match
        self._usual = self._steps = _USUAL_STEPS[::-1] if backwards else _USUAL_STEPS
        self._masses = self._alone = _NOWHERE
        self._trust, self._view, self._most = _FIRST_TRUST, -1, 0.0
        self._footing = _LEAST_FOOTING

    def expect(self, view: int) -> Expectation:
        # One view seen many times is seen once: it cannot add up to a place on the map.
        slots, values = self._masses.slots, self._masses.values
        if view != self._view:
            self._view, self._most = view, values.sum()
        self._masses = Masses(slots, values * min(self._most / max(values.sum(), 1e-12), 1))
        return Expectation(self._masses.moved(self._motion()), self._trust, self._footing, self._no_match)

    def update(self, expected: Expectation, seen: Sighting, slots: int) -> None:
        posterior = expected.after(seen)
        self._learn_steps(expected, posterior)
        self._learn_trust(seen, slots)
        firm = float(posterior.at(seen.slots) @ _probability(seen.odds) ** 2)
        self._footing = max(firm, _FOOTING_DECAY * self._footing * (1 - posterior.lost), _LEAST_FOOTING)
        if (claimed := seen.slots[seen.claimed]).size:
            # Where routes cross, the camera may go on along any of them.
            shared = np.full(len(claimed), _JUNCTION * (1 - posterior.lost) / len(claimed))
            values = np.append((1 - _JUNCTION) * posterior.values, shared)
            posterior, self._view = Masses.summed(np.append(posterior.slots, claimed), values), -1
        self._masses = posterior

    def _motion(self) -> np.ndarray:
        steps = self._steps + _USUAL_SHARE * (self._usual - self._steps)
        return steps * (1 - _JUMP) * _probability(np.exp(self._trust))

    def _learn_steps(self, expected: Expectation, posterior: Masses) -> None:
        targets = self._masses.slots[:, None] + _STEPS
        taken = self._motion() * (self._masses.values @ (posterior.at(targets) / expected.of(targets)))
        taken = np.convolve(taken, _STEP_BLUR, "same")
        self._steps = self._steps + _FORGETTING * (taken - taken.sum() * self._steps)

    def _learn_trust(self, seen: Sighting, slots: int) -> None:
        """Do this frame and the last, each by itself, point to neighbouring slots?"""
        earlier, self._alone = self._alone, seen.alone
        meeting = earlier.values @ self._alone.at(earlier.slots[:, None] + _STEPS) @ self._usual
        both_found = (1 - earlier.lost) * (1 - self._alone.lost)
        gain = 1 + _CONTINUING * (min(slots, _MOST_SURPRISE) * meeting - both_found)
        self._trust = float(np.clip(self._trust + np.log(gain), _LEAST_TRUST, _MOST_TRUST))


def _probability(odds: np.ndarray) -> np.ndarray:
    return odds / (1 + odds)
