"""Two-view geometry: planes, poses, night, known warps, and pairs that must give nothing."""

import time

import cv2
import numpy as np
from overlays import BLANKS, OVERLAYS
from peers import two_views as peer
from PIL import Image
from places_sets import Bench, percent

from sceneparts import match
from sceneparts.images.positions import read_positions
from sceneparts.matching.geometry.models import sampson
from sceneparts.matching.geometry.views import moved

ENOUGH = 30
FAR_METRES = 400


def _pixels(path):
    return np.asarray(Image.open(path).convert("RGB"))


def _campus(bench: Bench, walk: str) -> list:
    return sorted((bench.folder("day") / walk).iterdir())


def _timed(cases, peer_job) -> tuple[list, list, dict]:
    """Each case's geometry, ours and the peer's, and their times on one core, taken in turns."""
    found, peers, ours, theirs = [], [], [], []
    match(*cases[0], n_jobs=1)  # Loads the kernels.
    cv2.setNumThreads(1)
    for case in cases:
        start = time.process_time()
        found.append(match(*case, n_jobs=1))
        ours.append((middle := time.process_time()) - start)
        peer.keypoints.cache_clear()
        peers.append(peer_job(*case))
        theirs.append(time.process_time() - middle)
    times = {"median_s": np.median(ours), "mean_s": np.mean(ours), "peer_median_s": np.median(theirs)}
    return found, peers, {name: round(value, 3) for name, value in times.items()}


def _within(errors: np.ndarray, peers: list, limits: tuple[int, ...]) -> dict:
    sides = {"within": errors, "peer_within": np.array(peers)}
    return {f"{name}_{limit}": percent(side < limit) for name, side in sides.items() for limit in limits}


def _point_errors(geometry, truth):
    return np.linalg.norm(moved(truth, geometry.points[:, :2]) - geometry.points[:, 2:], axis=1)


def planes(bench: Bench) -> dict:
    """How far the first photo's corners land from where the true homography puts them."""
    cases, truths = peer.plane_pairs(bench.data / "planes")
    found, peers, times = _timed(cases, peer.homography)

    def scored(matrices) -> list:
        return list(map(peer.corner_error, (first for first, _ in cases), matrices, truths))

    errors = np.array(scored(geometry.homography for geometry in found))
    within = _within(errors, scored(matrix for matrix, _ in peers), (5, 10))
    parallax = sum(geometry.fundamental is not None for geometry in found)
    return {
        "planes": within | {"errors": np.sort(errors).round(1).tolist(), "with_parallax": parallax} | times
    }


def poses(bench: Bench) -> dict:
    """The greater of the errors in rotation and in direction, for photos up to five apart."""
    cases, truths = peer.pose_pairs(bench.data / "buildings")
    found, peers, times = _timed(cases, peer.pose)

    def scored(poses) -> list:
        return [peer.pose_error(*pose, *truth) for pose, truth in zip(poses, truths, strict=True)]

    errors = np.array(scored((geometry.rotation, geometry.translation) for geometry in found))
    within = _within(errors, scored(peers), (2, 5))
    counts = {
        "no_pose": int(np.isinf(errors).sum()),
        "wrong": int((np.isfinite(errors) & (errors >= 5)).sum()),
    }
    return {"buildings": within | counts | {"median_degrees": round(np.median(errors), 2)} | times}


def night_points(bench: Bench) -> dict:
    """Each night frame against the day frame of the same number."""
    cases = list(zip(_campus(bench, "queries/night_right"), _campus(bench, "database"), strict=True))
    found, peers, times = _timed(cases, peer.homography)
    counts = np.array([len(geometry.points) for geometry in found])
    results = {"enough": percent(counts >= ENOUGH), "median_points": np.median(counts)}
    return {"night": results | {"peer_enough": percent([inliers >= ENOUGH for _, inliers in peers])} | times}


def _warp(pixels, rng, degrees, zoom=1.0):
    """The picture turned, zoomed and a little tilted, and the true homography."""
    size = np.array(pixels.shape[1::-1])
    corners = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size).astype(np.float32)
    tilt = cv2.getPerspectiveTransform(
        corners, (corners + rng.uniform(-0.04, 0.04, (4, 2)) * size).astype(np.float32)
    )
    truth = np.vstack([cv2.getRotationMatrix2D((size / 2).tolist(), degrees, zoom), [0, 0, 1]]) @ tilt
    return cv2.warpPerspective(pixels, truth, size.tolist(), flags=cv2.INTER_CUBIC), truth


def _darkened(pixels, rng):
    """Lit in pools, blurred and noisy, with the brightest parts, such as the sky, turned dark."""
    grey = pixels.mean(axis=2) / 255
    light = cv2.resize(rng.random((5, 8)) ** 2, grey.shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0.05, 1)
    dark = cv2.GaussianBlur(np.minimum(grey, 2.1 - 2 * grey) * light, (0, 0), 1.5)
    return (dark + rng.normal(0, 0.03, grey.shape)).clip(0, 1)


def known_warps(bench: Bench) -> dict:
    """Points against the truth, in pixels of the coarser photo, for day frames and warped copies of them."""
    rng, results = np.random.default_rng(0), {}
    frames = [_pixels(path) for path in _campus(bench, "database")[::10]]
    for name, most_degrees, zoom, dark in (
        ("any turn", 180, 1, False),
        ("any turn, 4x zoom", 180, 4, False),
        ("made night", 10, 1, True),
        ("made night, any turn", 180, 1, True),
    ):
        errors = []
        for frame in frames:
            warped, truth = _warp(frame, rng, rng.uniform(-most_degrees, most_degrees), zoom)
            errors.append(
                _point_errors(match(frame, _darkened(warped, rng) if dark else warped, n_jobs=1), truth)
                / zoom
            )
        results[name] = _summary(errors)
    return results


def night_warps(bench: Bench) -> dict:
    """Whether a real night frame's points in a warped day frame lie on the unwarped pair's geometry."""
    rng, results = np.random.default_rng(0), {}
    pairs = list(zip(_campus(bench, "queries/night_right"), _campus(bench, "database"), strict=True))[5::10]
    plain = [found for pair in pairs if (found := match(*pair, n_jobs=1)).fundamental is not None]
    for name, most_degrees in (("within 10 degrees", 10), ("any turn", 180)):
        errors = []
        for found in plain:
            warped, truth = _warp(_pixels(found.second.source), rng, rng.uniform(-most_degrees, most_degrees))
            points = match(found.first, warped, n_jobs=1).points
            errors.append(
                np.abs(sampson(found.fundamental, points[:, :2], moved(np.linalg.inv(truth), points[:, 2:])))
            )
        results[name] = _summary(errors)
    return results


def _summary(errors: list) -> dict:
    every = np.concatenate(errors)
    return {
        "enough": f"{sum(len(own) >= ENOUGH for own in errors)} of {len(errors)}",
        "median_error": round(np.median(every), 2),
        "within_3": percent(every < 3),
    }


def strangers(bench: Bench) -> dict:
    """Pairs of different places that are given geometry. Look-alikes have the nearest thumbnails."""
    rng, streets = np.random.default_rng(5), bench.folder("streets")
    positions = {streets / name: at.xy for name, at in read_positions(streets / "positions.csv")}
    roads = sorted((streets / "database").iterdir())
    thumbnails = np.array([np.ravel(Image.open(road).convert("L").resize((24, 18))) for road in roads])
    places, likeness = np.array([positions[road] for road in roads]), np.corrcoef(thumbnails)
    far = np.linalg.norm(places - places[:, None], axis=2) > FAR_METRES
    scenes, some = sorted((bench.data / "sun8" / "test").glob("*/*")), range(7, len(roads), 20)
    night, day = _campus(bench, "queries/night_right"), _campus(bench, "database")
    sets = {
        "scenes of one kind": zip(scenes[::8], scenes[1::8], strict=True),
        "campus, night and day": zip(night[2::4], np.roll(day, 100)[2::4], strict=True),
        "streets": [(roads[n], roads[rng.choice(np.flatnonzero(far[n]))]) for n in some],
        "look-alike streets": [(roads[n], roads[np.argmax(likeness[n] * far[n])]) for n in some],
    }
    results = {}
    for name, pairs in sets.items():
        found, _, times = _timed(list(pairs), peer.homography)
        results[name] = {"claimed": sum(geometry.same_place for geometry in found), "of": len(found)} | times
    return results


def overlay_points(bench: Bench, kinds=(*OVERLAYS, *BLANKS)) -> dict:
    """Of six pairs that carry the same thing: strangers that get points, and revisits that do."""
    rooms = sorted((bench.data / "sun8" / "test").glob("*/*"))[::70]
    left, right = (_campus(bench, walk)[10::33] for walk in ("queries/day_left", "database"))
    results = {}
    for kind in kinds:
        draw, results[kind] = (OVERLAYS | BLANKS)[kind], {}
        for case, others in {"strangers": rooms, **({"revisits": right} if kind in OVERLAYS else {})}.items():
            drawn = (
                [draw(Image.open(path).convert("RGB")) for path in pair]
                for pair in zip(left, others, strict=True)
            )
            results[kind][case] = sum(len(match(*pair, n_jobs=1).points) > 0 for pair in drawn)
    return results
