"""Choosing the most salient regions (Salient Part Discovery, sections 2.2 and 2.3)."""

from dataclasses import dataclass

import numpy as np

from sceneparts.errors import SettingsError
from sceneparts.features import LocalFeatures
from sceneparts.regions.slic import superpixels
from sceneparts.regions.tree import merge_tree, superpixel_boxes
from sceneparts.settings import setting


@dataclass(frozen=True)
class RegionSettings:
    count: int = setting(39, "Salient parts kept for a photo: the paper's K − 1.", most=255)
    superpixels: int = setting(1000, "SLIC superpixels to start from.", least=1, most=4000)
    pixels: int = setting(80_000, "Size at which a photo is segmented.", least=64, most=4_000_000)
    min_area: float = setting(0.3, "Smallest part, as a share of the photo.", most=1)
    max_area: float = setting(0.8, "Largest part, as a share of the photo.", most=1)
    max_overlap: float = setting(1.0, "Most intersection over union between two parts.", most=1)
    saliency_axes: int = setting(10, "Principal axes that measure distinctiveness: D'.", least=1, most=128)

    def __post_init__(self) -> None:
        if self.min_area > self.max_area:
            raise SettingsError("Setting regions.min_area is above regions.max_area; lower it.")


@dataclass(frozen=True, eq=False)
class Regions:
    """Parts as sets of superpixels, most salient first.

    `labels` (height, width) numbers the N superpixels, `members` (parts, N) is bool, `boxes`
    (parts, 4) are fractions of the photo, and `saliency` (parts,) is each one's share of the total.
    """

    labels: np.ndarray
    members: np.ndarray
    boxes: np.ndarray
    saliency: np.ndarray


def discover_parts(rgb: np.ndarray, features: LocalFeatures, settings: RegionSettings) -> Regions:
    """Segment a photo into 2N − 1 candidates and keep those whose descriptors are most distinctive."""
    labels = superpixels(rgb, settings.superpixels)
    candidates = merge_tree(rgb, labels)
    areas = np.bincount(labels.ravel()) / labels.size
    scores = distinctiveness(features.descriptors, settings.saliency_axes)
    saliency = candidates @ np.bincount(labels_at(labels, features.centres), scores, len(areas))
    chosen = most_salient(candidates, areas, saliency, settings)
    members, corners = candidates[chosen, :, None], superpixel_boxes(labels)
    boxes = np.hstack([np.where(members, corners[:, :2], 1).min(1), (members * corners[:, 2:]).max(1)])
    return Regions(labels, candidates[chosen], boxes, saliency[chosen] / max(saliency[-1], 1e-12))


def labels_at(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The superpixel under each of (n, 2) points."""
    size = np.array(labels.shape[::-1])
    x, y = np.clip((points * size).astype(np.intp), 0, size - 1).T
    return labels[y, x]


def distinctiveness(descriptors: np.ndarray, axes: int) -> np.ndarray:
    """(n,): each descriptor's L1 norm along the principal axes of the photo's own descriptors."""
    if len(descriptors) == 0:
        return np.zeros(0, np.float32)
    count = len(descriptors)
    mean = np.ones(count, descriptors.dtype) @ descriptors / count  # Products are quicker than centring.
    principal = np.linalg.eigh(descriptors.T @ descriptors - count * np.outer(mean, mean))[1][:, -axes:].T
    return np.abs(principal @ descriptors.T - (principal @ mean)[:, None]).sum(axis=0)


def most_salient(
    candidates: np.ndarray, areas: np.ndarray, saliency: np.ndarray, settings: RegionSettings
) -> np.ndarray:
    """The most salient candidates of an allowed size, skipping any too like one already chosen."""
    members = candidates.astype(np.float64)
    sizes = members @ areas
    allowed = (sizes >= settings.min_area) & (sizes <= settings.max_area) & (saliency > 0)
    chosen: list[int] = []
    while allowed.any() and len(chosen) < settings.count:
        best = int(np.where(allowed, saliency, -1).argmax())
        chosen.append(best)
        shared = members @ (areas * members[best])
        allowed &= shared <= settings.max_overlap * (sizes + sizes[best] - shared) + 1e-9
        allowed[best] = False
    return np.array(chosen, np.intp)
