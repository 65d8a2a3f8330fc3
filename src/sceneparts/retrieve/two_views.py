"""`match`: the points that two photos share, and the geometry that those support."""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sceneparts.errors import InputError
from sceneparts.features import LocalFeatures
from sceneparts.features.local import FeatureSettings, local_features
from sceneparts.images import ImageLike, Photo, Picture, as_photo, decode
from sceneparts.images.focal import focal_length
from sceneparts.matching.geometry.cameras import centred_camera, checked_cameras
from sceneparts.matching.geometry.estimation import estimate
from sceneparts.matching.geometry.pose import relative_pose
from sceneparts.matching.geometry.views import View, moved, rescaling
from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.matching.verify.evidence import CLAIMED
from sceneparts.retrieve.settings import place_settings
from sceneparts.retrieve.vocabulary import Vocabulary, shipped_vocabulary
from sceneparts.runtime.execution import Run, serial_libraries

_PIXELS = 1_000_000
_DECIMALS = 3
_WIDEST = 0.1  # A focal length in widths of its photo. Less was meant in millimetres, or as a fraction.
_MATRICES = "homography", "fundamental", "rotation", "translation"


@dataclass(frozen=True, eq=False)
class Geometry:
    """What two photos share. `confidence` is the probability that they show the same place.

    `points` is (n, 4): x, y in the `first` photo and u, v in the `second`, in pixels of the upright
    originals, with the first pixel's centre at (0, 0). `homography` takes the first photo's pixels to the
    second's, and (u, v, 1) @ `fundamental` @ (x, y, 1) is 0. A point p in the first camera's frame is
    `rotation` @ p + `translation` in the second's. Each is None where the photos do not support it.
    """

    first: Photo = field(repr=False)
    second: Photo = field(repr=False)
    confidence: float
    points: np.ndarray = field(repr=False)
    homography: np.ndarray | None
    fundamental: np.ndarray | None
    rotation: np.ndarray | None
    translation: np.ndarray | None

    @property
    def same_place(self) -> bool:
        return self.confidence >= CLAIMED

    def document(self) -> dict[str, Any]:
        matrices = {name: getattr(self, name) for name in _MATRICES}
        return {
            "same_place": self.same_place,
            "confidence": self.confidence,
            "points": self.points.tolist(),
            **{name: None if matrix is None else matrix.tolist() for name, matrix in matrices.items()},
        }


def match(
    first: ImageLike,
    second: ImageLike,
    camera: ArrayLike | None = None,
    *,
    n_jobs: int | None = -1,
    run: Run | None = None,
) -> Geometry:
    """The points that two photos share, and their geometry.

    A pose needs `camera`: (fx, fy, cx, cy) or a 3 × 3 matrix in pixels of the upright photos, or a pair of
    those, one for each photo. Without it, the focal lengths in their EXIF are used.
    """
    given, run = None if camera is None else checked_cameras(camera), run or Run(n_jobs)
    photos = [as_photo(first, "the first image"), as_photo(second, "the second image")]
    with serial_libraries:
        pictures = run.map(lambda photo: decode(photo, _PIXELS), photos)
        sizes = [picture.original_size for picture in pictures]
        to_first, to_second = to_originals = [
            rescaling(p.rgb.shape[1::-1], p.original_size) for p in pictures
        ]
        cameras = [
            np.linalg.solve(*own)
            for own in zip(to_originals, _cameras(photos, sizes, given, run), strict=False)
        ]
        views = [View(picture.grey, camera) for picture, camera in zip_longest(pictures, cameras)]
        models, confidence = estimate(views[0], views[1], _describe_densely, run)
        pose = relative_pose(models, *cameras) if cameras else (None, None)
    points = np.hstack([moved(to_first, models.matches.first), moved(to_second, models.matches.second)])
    homography, fundamental, from_first = models.homography, models.fundamental, np.linalg.inv(to_first)
    if homography is not None:
        homography = to_second @ homography @ from_first
        homography /= homography[2, 2]
    if fundamental is not None:
        fundamental = np.linalg.inv(to_second).T @ fundamental @ from_first
        fundamental /= np.linalg.norm(fundamental)
    return Geometry(photos[0], photos[1], confidence, points.round(_DECIMALS), homography, fundamental, *pose)


def _cameras(
    photos: list[Photo], sizes: list[tuple[int, int]], given: np.ndarray | None, run: Run
) -> list[np.ndarray]:
    """Both photos' matrices, or neither."""
    if given is None:
        found = [
            centred_camera(f, size)
            for photo, size in zip(photos, sizes, strict=True)
            if (f := focal_length(photo, size))
        ]
        return found if len(found) == len(photos) else []
    if len(given) == 1 and sizes[0] != sizes[1]:
        run.warn(
            f"One camera cannot fit {photos[0].name} and {photos[1].name}, which differ in size, "
            "so there is no pose; give photos of one size."
        )
        return []
    cameras = [given[0], given[-1]]
    for camera, photo, size in zip(cameras, photos, sizes, strict=True):
        if min(camera[0, 0], camera[1, 1]) < _WIDEST * max(size):
            raise InputError(
                f"The camera's focal length is too short for {photo.name}; give FX,FY,CX,CY in pixels."
            )
    return cameras


def _describe_densely(grey: np.ndarray) -> tuple[LocalFeatures, LocalCodes]:
    (settings, vocabulary), (height, width) = _as_in_search(), grey.shape
    rgb = np.repeat(np.rint(grey * 255).astype(np.uint8)[..., None], 3, axis=2)
    features = local_features(Picture(rgb, (width, height)), None, settings)
    features = replace(features, descriptors=vocabulary.embed(features.descriptors))
    return features, LocalCodes.of(features, vocabulary.hashing, width / height)


@cache
def _as_in_search() -> tuple[FeatureSettings, Vocabulary]:
    stored = place_settings("default").stored
    return stored.features, shipped_vocabulary(stored.vocabulary, stored.bag_of_words)
