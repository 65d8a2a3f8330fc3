"""Finding a place whose photo is not the same way up as the query."""

from dataclasses import replace

from sceneparts.images import Picture
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.ranking import Allowed, EntryRanker, Focus, Ranking
from sceneparts.runtime.execution import Run, serial_libraries

_QUARTERS, _CANDIDATES_FOR_TURNS, _ZOOM = (1, 2, 3), 24, 2
_TURN_ODDS = 3  # More views are more chances to be wrong.
_LEAST_ODDS = 0.2
_GLIMPSED_ODDS = 0.25  # A glimpse finds only part of the evidence.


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
    if any_angle:
        regions = slice(None if describer.ranker.stores_parts else 1)  # As the other views have.
        others = describer.at_every_angle(query.picture, run.quiet(), first=1)
        ranking = ranker.rank([replace(query, summary=query.summary[regions]), *others], among, run)
    if ranking.claims(1) or not ranking.verified:
        return ranking
    # Views that share the candidates cannot tell what is common, so they only say which deserves them all.
    needed = _TURN_ODDS * max(ranking.best_odds, _LEAST_ODDS)
    view = (_likeliest_zoom if any_angle else _likeliest_turn)(ranker, query.picture, among, run, needed)
    turned = view and ranker.rank([view], among, run)
    return turned if turned and turned.best_odds >= needed else ranking


def _likeliest_zoom(
    ranker: EntryRanker, picture: Picture, among: Allowed, run: Run, odds: float
) -> PlaceDescription | None:
    """From higher up, or through a weaker objective, the place is in the middle."""
    found = ranker.rank(ranker.describer.at_every_angle(picture, run.quiet(), zoom=_ZOOM), among, run)
    return found.views[int(found.ids[0])] if found.best_odds >= odds else None


def _likeliest_turn(
    ranker: EntryRanker, picture: Picture, among: Allowed, run: Run, odds: float
) -> PlaceDescription | None:
    """Every query for an unknown place comes here, so it gets a glimpse: sparse views, in one round."""
    describer = ranker.describer
    focus = Focus.narrow(replace(describer.options.verification, finalists=0), _CANDIDATES_FOR_TURNS)
    with serial_libraries:
        views = describer.at_turns(picture, _QUARTERS, sparse=True)
        glimpse = replace(ranker.rank(views, among, run, focus), finished=True)
        if glimpse.best_odds < _GLIMPSED_ODDS * odds:
            return None
        quarter = _QUARTERS[views.index(glimpse.views[int(glimpse.ids[0])])]
        return describer.at_turns(picture, [quarter])[0]
