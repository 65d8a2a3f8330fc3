"""Gathering shots by place. Each group grows round one cover, so a walk cannot chain into a single group.

A group spreads from partner to partner for as long as each new shot also shares a view with the cover.
"""

import math
from collections.abc import Iterable

from sceneparts.retrieve.groups.links import Links
from sceneparts.runtime.execution import Run

_REACHED, _WITNESSES = 8, 3

Place = dict[int, int]
"""Each of its shots, with the one that it matched. The cover comes first, with itself."""


def gather_places(links: Links, run: Run) -> list[Place]:
    """The shots with the most partners become covers first. One that has none is in no place."""
    support = {shot: math.fsum(map(math.log1p, own.values())) for shot, own in links.partners.items()}
    places, home = list[Place](), dict[int, Place]()
    for cover in run.track(sorted(support, key=lambda shot: (-support[shot], shot)), "Grouping"):
        if cover not in home and links.best_partner(cover) not in home:
            places.append(place := _grown(cover, links, home))
            home |= dict.fromkeys(place, place)
    # What is left has its best partner in a place, but shares too little with the cover.
    for shot in sorted(support.keys() - home.keys()):
        home[links.best_partner(shot)][shot] = links.best_partner(shot)
    return places


def _grown(cover: int, links: Links, taken: dict[int, Place]) -> Place:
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
