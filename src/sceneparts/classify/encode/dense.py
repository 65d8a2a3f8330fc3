"""The dense encodings (section 3.2): from a picture to statistics in each cell of a layout."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sceneparts.classify.encode.patches import CHANNELS, dense_descriptors, mixture_channels
from sceneparts.classify.settings import HISTOGRAMS, ClassifierSettings
from sceneparts.encoding.codebook import Projection, nearest_words
from sceneparts.encoding.fisher import Fisher
from sceneparts.encoding.pooling import Encoder, Mean, combine
from sceneparts.encoding.soft_words import KernelCodebook, LocalityConstrained
from sceneparts.encoding.vlad import Vlad
from sceneparts.encoding.words import Histogram
from sceneparts.features.learned.dino import dino_tokens
from sceneparts.geometry import Layout
from sceneparts.images import Picture
from sceneparts.runtime.cache import Arrays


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
    """The dense encodings named in `settings`, over the `vocabulary` that `learn_codebooks` gave."""

    settings: ClassifierSettings
    vocabulary: Arrays

    def accumulate(self, picture: Picture, fineness: int = 1) -> dict[str, Accumulated]:
        """Each encoding's statistics in at least `fineness` cells each way."""
        settings, names = self.settings, self.settings.stack.names

        def pooling(
            encoder: Encoder, descriptors: np.ndarray, centres: np.ndarray, regions: str
        ) -> Accumulated:
            layout = Layout.of(regions, fineness)
            return Accumulated(
                encoder, layout, encoder.accumulate(descriptors, layout.cells(centres), layout.cell_count)
            )

        found = self._count_words(picture, fineness) if self._histograms else {}
        for channel, encoders in self._mixtures.items():
            patches = CHANNELS[channel](picture, settings)
            points, regions = patches.reduced(self._projection(channel)), getattr(settings, channel).regions
            found |= {
                name: pooling(encoder, points, patches.centres, regions) for name, encoder in encoders.items()
            }
        if "cls" in names:
            # The class token belongs to no place, so every cell gets an equal share of it.
            layout, (tokens,) = Layout.of("1x1", fineness), dino_tokens([picture], settings.backbone)
            found["cls"] = Accumulated(Mean(), layout, np.tile(tokens.whole, (layout.cell_count, 1)))
        if "mean" in names:
            features, _ = dense_descriptors(picture, settings, settings.fisher.step)
            found["mean"] = pooling(Mean(), features.descriptors, features.centres, settings.fisher.regions)
            if fineness > 1:  # Given whole to one cell each, a few hundred patches would stripe a heat map.
                shares = found["mean"].layout.shares(features.centres)
                found["mean"] = replace(found["mean"], by_cell=shares @ features.descriptors)
        return found

    def _count_words(self, picture: Picture, fineness: int) -> dict[str, Accumulated]:
        features, _ = dense_descriptors(picture, self.settings, self.settings.words.step)
        layout = Layout.of(self.settings.words.regions, fineness)
        votes = max(histogram.votes for histogram in self._histograms.values())
        nearest = nearest_words(features.descriptors, self.vocabulary["words"], votes)
        placed = features.descriptors, nearest, layout.cells(features.centres), layout.cell_count
        return {name: Accumulated(h, layout, h.count_votes(*placed)) for name, h in self._histograms.items()}

    def _projection(self, channel: str) -> Projection:
        return Projection(self.vocabulary[f"{channel}.pca_mean"], self.vocabulary[f"{channel}.pca_axes"])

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
    def _mixtures(self) -> dict[str, dict[str, Encoder]]:
        """For each channel, the encodings that share its mixture."""
        mixtures: dict[str, dict[str, Encoder]] = {}
        for channel, names in mixture_channels(self.settings).items():
            fisher = Fisher(
                *(self.vocabulary[f"{channel}.{array}"] for array in ("means", "variances", "priors"))
            )
            mixtures[channel] = {name: Vlad(fisher.means) if name == "vlad" else fisher for name in names}
        return mixtures
