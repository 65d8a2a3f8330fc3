"""The encodings of dense SIFT (section 3.2): from a picture to statistics in each cell of a layout."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneparts.cache import Arrays
from sceneparts.classify.settings import HISTOGRAMS, ClassifierSettings, FisherSettings, SiftSettings
from sceneparts.encoding.codebook import Projection, nearest_words
from sceneparts.encoding.fisher import Fisher
from sceneparts.encoding.pooling import Encoder, combine, unit_length
from sceneparts.encoding.soft_words import KernelCodebook, LocalityConstrained
from sceneparts.encoding.vlad import Vlad
from sceneparts.encoding.words import Histogram
from sceneparts.features import LocalFeatures
from sceneparts.features.colour import patch_colours
from sceneparts.features.dense import dense_features
from sceneparts.features.folding import fold_mirrors
from sceneparts.geometry import Layout
from sceneparts.images import Picture


@dataclass(frozen=True, eq=False)
class Accumulated:
    """An encoder's (cells, width) statistics, before regions are combined and normalised."""

    encoder: Encoder
    layout: Layout
    by_cell: np.ndarray

    def pooled(self) -> np.ndarray:
        """(regions, width), each region normalised alone."""
        return self.encoder.normalise(combine(self.by_cell, self.layout.membership, self.encoder.pooling))


@dataclass(frozen=True, eq=False)
class DenseCoder:
    """The dense encodings named in `settings`, over the `vocabulary` that `learn_vocabulary` gave."""

    settings: ClassifierSettings
    vocabulary: Arrays

    def accumulate(self, picture: Picture, fineness: int = 1) -> dict[str, Accumulated]:
        """Each encoding's statistics in at least `fineness` cells each way."""
        return {**self._count_words(picture, fineness), **self._sum_residuals(picture, fineness)}

    def _count_words(self, picture: Picture, fineness: int) -> dict[str, Accumulated]:
        if not self._histograms:
            return {}
        features, _ = sift_features(picture, self.settings.sift, self.settings.words.step)
        layout = Layout.of(self.settings.words.regions, fineness)
        votes = max(histogram.votes for histogram in self._histograms.values())
        nearest = nearest_words(features.descriptors, self.vocabulary["words"], votes)
        placed = features.descriptors, nearest, layout.cells(features.centres), layout.cell_count
        return {name: Accumulated(h, layout, h.count_votes(*placed)) for name, h in self._histograms.items()}

    def _sum_residuals(self, picture: Picture, fineness: int) -> dict[str, Accumulated]:
        if not self._residuals:
            return {}
        features, context = features_in_context(picture, self.settings.sift, self.settings.fisher)
        layout = Layout.of(self.settings.fisher.regions, fineness)
        descriptors = reduced(features.descriptors, context, self.vocabulary, self.settings.fisher)
        placed = descriptors, layout.cells(features.centres), layout.cell_count
        return {name: Accumulated(e, layout, e.accumulate(*placed)) for name, e in self._residuals.items()}

    @cached_property
    def _histograms(self) -> dict[str, Histogram]:
        names, wanted = (
            [name for name in self.settings.stack.names if name in HISTOGRAMS],
            self.settings.words,
        )
        if not names:
            return {}
        words = self.vocabulary["words"]
        histograms = {
            "vq": Histogram(words),
            "kcb": KernelCodebook(words, wanted.neighbours, wanted.sigma),
            "llc": LocalityConstrained(words, wanted.neighbours),
        }
        return {name: histograms[name] for name in names}

    @cached_property
    def _residuals(self) -> dict[str, Encoder]:
        encoders: dict[str, Encoder] = {}
        if "fisher" in self.settings.stack.names:
            encoders["fisher"] = Fisher(*(self.vocabulary[name] for name in ("means", "variances", "priors")))
        if "vlad" in self.settings.stack.names:
            encoders["vlad"] = Vlad(self.vocabulary["means"])
        return encoders


def sift_features(picture: Picture, settings: SiftSettings, step: int) -> tuple[LocalFeatures, np.ndarray]:
    """Dense SIFT at every scale, and (n,) bool for the descriptors that folding mirrored."""
    factors = [2 ** (-scale / 2) for scale in range(settings.scales)]
    features = dense_features(
        picture.grey, factors, step, settings.size, root=settings.root, min_contrast=settings.min_contrast
    )
    return features, fold_mirrors(features.descriptors) if settings.fold else np.zeros(len(features), bool)


def features_in_context(
    picture: Picture, sift: SiftSettings, settings: FisherSettings
) -> tuple[LocalFeatures, np.ndarray]:
    """Dense SIFT, and (n, 0 to 9) weighted values for each patch's colour, position and size."""
    features, mirrored = sift_features(picture, sift, settings.step)
    context = [np.empty((len(features), 0), np.float32)]
    if settings.colour:
        context.append(settings.colour * patch_colours(picture.rgb, features))
    if settings.position:
        x, y = (features.centres - 0.5).T
        context.append(
            settings.position * np.stack([np.where(mirrored, -x, x), y, np.log2(features.sizes * 10) / 4], 1)
        )
    return features, np.hstack(context)


def reduced(
    descriptors: np.ndarray, context: np.ndarray, vocabulary: Arrays, settings: FisherSettings
) -> np.ndarray:
    """Descriptors after PCA, beside the context that varied in training."""
    projected = Projection(vocabulary["pca_mean"], vocabulary["pca_axes"])(descriptors)
    if settings.whitening:
        projected = unit_length(projected)
    return np.hstack([projected, context[:, vocabulary["varied"]]]) if context.shape[1] else projected
