"""Positions on a plot that needs no map: all of an index's, or a query's among its matches."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from fastapi import APIRouter, Response

from sceneparts.errors import InputError
from sceneparts.images.positions import EARTH_RADIUS, Position
from sceneparts.retrieve.frame_names import ByFrame
from sceneparts.retrieve.queries import as_query
from sceneparts.retrieve.results import SearchResult
from sceneparts.web.choosing import ChosenCatalogue
from sceneparts.web.rendering import Here
from sceneparts.web.searching import ScopeRequest

router = APIRouter()

_HIGHEST_LATITUDE = 89.9


@dataclass(frozen=True)
class Surroundings:
    """Where a query is, if that is known, and each match's `metres` from there, by id.

    An estimate has a `radius`. `plot` is what the page's script draws.
    """

    position: Position | None
    radius: float | None
    metres: dict[int, float]
    plot: dict[str, Any]


@router.get("/map")
def whole_map(here: Here, catalogue: ChosenCatalogue, degrees: bool | None = None) -> str:
    counts = {kind: len(catalogue.placed(kind)[0]) for kind in (True, False)}
    degrees = counts[True] >= counts[False] if degrees is None else degrees
    return here.render("map.html", counts=counts, total=len(catalogue), plot=_plot(degrees))


@router.get("/points")
def points(catalogue: ChosenCatalogue, degrees: bool) -> Response:
    """Little-endian doubles: an id, x and y for each entry."""
    ids, xy = catalogue.placed(degrees)
    rows = np.column_stack([ids, _projected(xy, degrees)])
    return Response(rows.astype("<f8").tobytes(), media_type="application/octet-stream")


def surroundings(scope: ScopeRequest, result: SearchResult) -> Surroundings | None:
    """None if no match has a position."""
    placed = [(rank, m, m.position) for rank, m in enumerate(result.matches, 1) if m.position]
    if not placed:
        return None
    index = scope.catalogue.index
    position, radius = as_query(result.photo, index.store).position(index.store, ByFrame()), None
    if position is None and any(match.same_place for _, match, _ in placed):
        with suppress(InputError):
            estimate = index.locate(result.photo, **scope.folders())
            position, radius = estimate.position, estimate.radius
    if position and all(at.geographic != position.geographic for *_, at in placed):
        position = radius = None
    degrees = (position or placed[0][2]).geographic
    placed = [item for item in placed if item[2].geographic == degrees]
    xy = np.array([at.xy for *_, at in placed])
    ids = [match.id for _, match, _ in placed]
    plot = _plot(degrees) | {
        "query": position and _projected(np.array([position.xy]), degrees)[0].tolist(),
        "radius": radius,
        "marks": [
            {"id": match.id, "rank": rank, "same": bool(match.same_place), "at": at}
            for (rank, match, _), at in zip(placed, _projected(xy, degrees).tolist(), strict=True)
        ],
    }
    metres = dict(zip(ids, position.metres_to(xy).tolist(), strict=True)) if position else {}
    return Surroundings(position, radius, metres, plot)


def _plot(degrees: bool) -> dict[str, Any]:
    return {"degrees": degrees, "earth": EARTH_RADIUS}


def _projected(xy: np.ndarray, degrees: bool) -> np.ndarray:
    """Degrees by Mercator's projection, in metres at the equator. It keeps shapes at any zoom."""
    if not degrees:
        return xy
    latitudes = np.radians(xy[:, 1].clip(-_HIGHEST_LATITUDE, _HIGHEST_LATITUDE))
    return EARTH_RADIUS * np.column_stack([np.radians(xy[:, 0]), np.arcsinh(np.tan(latitudes))])
