"""True matches move with their neighbours, and the neighbours show how the surface around each is warped."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from sceneparts.matching.geometry.views import PointMatches

_NEIGHBOURS = 16
_WARP_TOLERANCE = 0.6
_SLACK_PER_DISTANCE = 0.35, 0.15  # With a match's own warp, and then with the fitted one.
_TRUST = 3.0  # A match's own warp counts as much as a neighbour this many slacks away.


def coherent(matches: PointMatches, slack: float, least: int) -> PointMatches:
    """Those that `least` neighbours agree with, each with its warp fitted to them.

    `slack` is how far off a match may be, in pixels of the coarser view.
    """
    if len(matches) <= least:
        return matches[:0]
    zoom = matches.zooms[:, None]
    # Near in both views, so that wrong matches, which land anywhere, do not crowd out the right ones.
    places = np.hstack([matches.first, matches.second / matches.zoom])
    near = KDTree(places).query(places, range(2, min(_NEIGHBOURS + 1, len(matches)) + 1))[1]
    before, after = (points[near] - points[:, None] for points in (matches.first, matches.second))
    apart, slacks = np.linalg.norm(after, axis=2), slack * np.maximum(zoom, 1)
    unlike = np.linalg.norm(matches.warps[near] - matches.warps[:, None], axis=(2, 3))
    usable = (unlike < _WARP_TOLERANCE * np.linalg.norm(matches.warps, axis=(1, 2))[:, None]) & (
        apart > slacks
    )
    warps, prior = matches.warps, (_TRUST * slacks / zoom)[..., None] ** 2
    for share in _SLACK_PER_DISTANCE:
        agreeing = usable & (np.linalg.norm(before @ warps.mT - after, axis=2) < slacks + share * apart)
        weighted = (before * agreeing[..., None]).mT
        warps = np.linalg.solve(
            weighted @ before + prior * np.eye(2), weighted @ after + prior * matches.warps.mT
        ).mT
    kept = (agreeing.sum(axis=1) >= least) & (np.linalg.det(warps) > 0.2 * zoom[:, 0] ** 2)
    return replace(matches, warps=warps)[kept]
