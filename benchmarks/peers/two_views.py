"""The geometry of two photos by SIFT, a ratio test and MAGSAC, and how any method's is scored."""

import csv
import json
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from peers.features import grey, keypoint_rootsift

RATIO, LEAST_MATCHES, LEAST_OVERLAP = 0.85, 8, 25


@cache
def keypoints(path):
    return keypoint_rootsift(grey(path), 4000)


def ratio_matches(first, second):
    (ours, here), (theirs, there) = keypoints(first), keypoints(second)
    if min(len(ours), len(theirs)) < 2:
        return here[:0], there[:0]
    similarities, rows = ours @ theirs.T, np.arange(len(ours))
    best = similarities.argmax(axis=1)
    top = similarities[rows, best]
    mutual = top >= similarities.max(axis=0)[best]
    similarities[rows, best] = 0
    kept = mutual & (1 - top < RATIO**2 * (1 - similarities.max(axis=1)))
    return here[kept], there[best[kept]]


def homography(first, second):
    """The matrix from the first photo's pixels to the second's, or None, and its count of inliers."""
    import cv2

    here, there = ratio_matches(first, second)
    if len(here) < LEAST_MATCHES:
        return None, 0
    matrix, inliers = cv2.findHomography(here, there, cv2.USAC_MAGSAC, 3)
    return matrix, 0 if matrix is None else int(inliers.sum())


def pose(first, second, camera):
    """The rotation and the direction of travel, or two Nones."""
    import cv2

    here, there = ratio_matches(first, second)
    if len(here) >= LEAST_MATCHES:
        essential, inliers = cv2.findEssentialMat(here, there, camera, cv2.USAC_MAGSAC, 0.9999, 1)
        if essential is not None:
            return cv2.recoverPose(essential[:3], here, there, camera, mask=inliers)[1:3]
    return None, None


def plane_pairs(folder):
    """Pairs of photos, and the true homography of each."""
    files = sorted(Path(folder).glob("*/1to*.txt"))
    pairs = [(file.with_name("1.jpg"), file.with_name(f"{file.stem[-1]}.jpg")) for file in files]
    return pairs, [np.loadtxt(file) for file in files]


def corner_error(first, matrix, truth) -> float:
    """How far the first photo's corners land from where they should, on average, in pixels."""
    if matrix is None:
        return np.inf
    corners = np.c_[np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * Image.open(first).size, np.ones(4)].T
    found, true = (points[:2] / points[2] for points in (matrix @ corners, truth @ corners))
    return np.linalg.norm(found - true, axis=0).mean()


def pose_pairs(folder):
    """Photos up to five apart with their camera matrix, and the true rotation and travel of each pair."""
    pairs, truths = [], []
    for listing in sorted(Path(folder).glob("*/cameras.json")):
        named = sorted(json.loads(listing.read_text()).items())
        shots = [(listing.with_name(name), *(np.array(shot[key]) for key in "KRC")) for name, shot in named]
        for n, (first, camera, axes, centre) in enumerate(shots):
            for second, _, other_axes, other_centre in shots[n + 1 : n + 6]:
                pairs.append((first, second, camera))
                truths.append((other_axes.T @ axes, other_axes.T @ (centre - other_centre)))
    return pairs, truths


def pose_error(rotation, direction, true_rotation, travel) -> float:
    """The greater of the errors in rotation and in direction, in degrees."""
    if direction is None:
        return np.inf
    turned = (np.trace(rotation @ true_rotation.T) - 1) / 2
    strayed = np.ravel(direction) @ travel / np.linalg.norm(travel)
    return np.degrees(np.arccos(np.clip(min(turned, strayed), -1, 1)))


def planes(folder: str) -> dict:
    cases = zip(*plane_pairs(folder), strict=True)
    errors = np.array([corner_error(pair[0], homography(*pair)[0], truth) for pair, truth in cases])
    return {"pairs": len(errors)} | {f"within_{most}_pixels": (errors < most).mean() for most in (5, 10)}


def poses(folder: str) -> dict:
    cases = zip(*pose_pairs(folder), strict=True)
    errors = np.array([pose_error(*pose(*pair), *truth) for pair, truth in cases])
    return {"pairs": len(errors)} | {f"within_{most}_degrees": (errors < most).mean() for most in (2, 5)}


def overlaps(folder: str) -> dict:
    """Match every pair, and write `overlaps.csv` unless the folder has one."""
    photos = sorted(Path(folder).glob("*.jpg"))
    counts = ((a.name, b.name, homography(a, b)[1]) for a, b in combinations(photos, 2))
    rows = [row for row in counts if row[2] >= LEAST_OVERLAP]
    if not (table := Path(folder, "overlaps.csv")).exists():
        with table.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([("first", "second", "inliers"), *rows])
    return {"photos": len(photos), "overlaps": len(rows)}
