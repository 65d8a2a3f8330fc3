"""Two-view geometry: planes, poses, night, known warps, and pairs that must give nothing."""

import json
import runpy
import time

import cv2
import numpy as np
from overlays import BLANKS, OVERLAYS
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


def _timed(bench: Bench, cases, peer_job) -> tuple[list, dict]:
    """Each case's geometry, and its time on one core, in turns with SIFT and MAGSAC if there is a peer."""
    peer, found, ours, theirs = bench.peer and runpy.run_path(bench.peer[-1]), [], [], []
    match(*cases[0], n_jobs=1)  # Loads the kernels.
    cv2.setNumThreads(1)
    for case in cases:
        start = time.process_time()
        found.append(match(*case, n_jobs=1))
        ours.append((middle := time.process_time()) - start)
        if peer:
            peer["keypoints"].cache_clear()
            peer_job(peer, *case)
            theirs.append(time.process_time() - middle)
    times = {"median_s": round(np.median(ours), 3), "mean_s": round(np.mean(ours), 3)}
    return found, times | ({"peer_median_s": round(np.median(theirs), 3)} if peer else {})


def _peer_homography(peer, first, second):
    return peer["homography"](first, second)


def _peer_pose(peer, first, second, camera):
    here, there = peer["ratio_matches"](first, second)
    essential, inliers = cv2.findEssentialMat(here, there, camera, cv2.USAC_MAGSAC, 0.9999, 1)
    cv2.recoverPose(essential[:3], here, there, camera, mask=inliers)


def _point_errors(geometry, truth):
    return np.linalg.norm(moved(truth, geometry.points[:, :2]) - geometry.points[:, 2:], axis=1)


def planes(bench: Bench) -> dict:
    """How far the first photo's corners land from where the true homography puts them."""
    truths = sorted((bench.data / "planes").glob("*/1to*.txt"))
    cases = [(path.with_name("1.jpg"), path.with_name(f"{path.stem[-1]}.jpg")) for path in truths]
    (found, times), errors = _timed(bench, cases, _peer_homography), np.full(len(cases), np.inf)
    for n, (geometry, path) in enumerate(zip(found, truths, strict=True)):
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * Image.open(cases[n][0]).size
        if geometry.homography is not None:
            offsets = moved(geometry.homography, corners) - moved(np.loadtxt(path), corners)
            errors[n] = np.linalg.norm(offsets, axis=1).mean()
    within = {f"within_{pixels}": percent(errors < pixels) for pixels in (5, 10)}
    parallax = sum(geometry.fundamental is not None for geometry in found)
    return {
        "planes": within | {"errors": np.sort(errors).round(1).tolist(), "with_parallax": parallax} | times
    }


def poses(bench: Bench) -> dict:
    """The greater of the errors in rotation and in direction, for photos up to five apart."""
    cases, truths = [], []
    for listing in sorted((bench.data / "buildings").glob("*/cameras.json")):
        named = sorted(json.loads(listing.read_text()).items())
        shots = [(listing.with_name(name), *(np.array(shot[key]) for key in "KRC")) for name, shot in named]
        for n, (first, camera, axes, centre) in enumerate(shots):
            for second, _, other_axes, other_centre in shots[n + 1 : n + 6]:
                cases.append((first, second, camera))
                truths.append((other_axes.T @ axes, other_axes.T @ (centre - other_centre)))
    (found, times), errors = _timed(bench, cases, _peer_pose), np.full(len(cases), np.inf)
    for n, (geometry, (rotation, travel)) in enumerate(zip(found, truths, strict=True)):
        if geometry.translation is not None:
            turned = np.linalg.norm(cv2.Rodrigues(geometry.rotation @ rotation.T)[0])
            strayed = np.arccos(min(geometry.translation @ travel / np.linalg.norm(travel), 1))
            errors[n] = np.degrees(max(turned, strayed))
    within = {f"within_{degrees}": percent(errors < degrees) for degrees in (2, 5)}
    counts = {
        "no_pose": int(np.isinf(errors).sum()),
        "wrong": int((np.isfinite(errors) & (errors >= 5)).sum()),
    }
    return {"buildings": within | counts | {"median_degrees": round(np.median(errors), 2)} | times}


def night_points(bench: Bench) -> dict:
    """Each night frame against the day frame of the same number."""
    cases, inliers = (
        list(zip(_campus(bench, "queries/night_right"), _campus(bench, "database"), strict=True)),
        [],
    )
    found, times = _timed(bench, cases, lambda *case: inliers.append(_peer_homography(*case)[1]))
    counts = np.array([len(geometry.points) for geometry in found])
    results = {"enough": percent(counts >= ENOUGH), "median_points": np.median(counts)}
    return {
        "night": results | ({"peer_enough": percent(np.array(inliers) >= ENOUGH)} if inliers else {}) | times
    }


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
        found, times = _timed(bench, list(pairs), _peer_homography)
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
