"""What the stages need of a trained network: tokens for pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sceneparts.features.types import FeatureGrid, LocalFeatures
from sceneparts.images import Picture


@dataclass(frozen=True, eq=False)
class Tokens:
    """The class token `whole` (depth,) and the `patches` (rows, columns, depth), float32 of unit length.

    They are `aligned` if a direction means the same in both, so that patches can explain the whole.
    """

    whole: np.ndarray
    patches: np.ndarray
    aligned: bool = False

    def grid(self) -> FeatureGrid:
        return FeatureGrid(self.patches, (1 / self.patches.shape[1], 1 / self.patches.shape[0]))

    def local(self) -> LocalFeatures:
        rows, columns, depth = self.patches.shape
        down, across = np.divmod(np.arange(rows * columns), columns)
        centres = np.stack([(across + 0.5) / columns, (down + 0.5) / rows], axis=1).astype(np.float32)
        sizes = np.full(len(centres), len(centres) ** -0.5, np.float32)
        return LocalFeatures(self.patches.reshape(-1, depth), centres, sizes)


class Backbone(Protocol):
    """It knows its device, loads nothing until it is used, and can be sent to another process."""

    def tokens(self, pictures: Sequence[Picture]) -> list[Tokens]: ...
