"""Finding a place whose photo is not the same way up as the query."""

from dataclasses import replace
from functools import partial

from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.ranking import Allowed, EntryRanker, Focus, Ranking
from sceneparts.runtime.execution import Run

_CANDIDATES_FOR_TURNS, _ZOOM = 30, 2
_TURN_ODDS = 3  # More views are more chances to be wrong.
_LEAST_ODDS = 0.2


def rank_at_any_turn(
    ranker: EntryRanker, query: PlaceDescription, among: Allowed, run: Run, top: int = 1
) -> Ranking:
    """Upright, and unless that finds the place, at the other angles too.

    An index for any angle has no usual one, so there each of the `top` matches must be found.
    """
    describer, any_angle = ranker.describer, ranker.describer.settings.features.any_angle
    ranking = ranker.rank([query], among, run)
    if query.picture is None or ranking.claims(top if any_angle else 1):
        return ranking
    views = partial(describer.at_every_angle, query.picture, run.quiet())
    if any_angle:
        regions = slice(None if describer.ranker.stores_parts else 1)  # As the other views have.
        ranking = ranker.rank([replace(query, summary=query.summary[regions]), *views(first=1)], among, run)
    if ranking.claims(1) or not ranking.verified:
        return ranking
    # From higher up, or through a weaker objective, the place is in the middle.
    others = views(zoom=_ZOOM) if any_angle else views(first=1)
    focus = None if any_angle else Focus.narrow(describer.options.verification, _CANDIDATES_FOR_TURNS)
    glimpse, needed = ranker.rank(others, among, run, focus), _TURN_ODDS * max(ranking.best_odds, _LEAST_ODDS)
    if glimpse.best_odds < needed:
        return ranking
    # A short look cannot tell what is common, so it only says which view deserves a full one.
    turned = ranker.rank([glimpse.views[int(glimpse.ids[0])]], among, run)
    return turned if turned.best_odds >= needed else ranking
