"""The dense encodings (section 3.2): from a picture to statistics in each cell of a layout."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from sceneparts.classify.encode.patches import CHANNELS, dense_descriptors
from sceneparts.classify.encode.table import ENCODINGS
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.encoding.codebook import Projection, nearest_words
from sceneparts.encoding.fisher import Fisher
from sceneparts.encoding.lifting import lift
from sceneparts.encoding.pooling import Encoder, combine, unit_length
from sceneparts.features.learned.backbone import Tokens
from sceneparts.geometry import Layout
from sceneparts.images import Picture
from sceneparts.runtime.cache import Arrays

_layout = cache(Layout.of)  # Each works out its regions once.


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

    def accumulate(
        self, picture: Picture, tokens: Tokens | None, companion: Tokens | None, fineness: int = 1
    ) -> dict[str, Accumulated]:
        """Each encoding's statistics in at least `fineness` cells each way."""
        settings, encoders, found = self.settings, self._encoders, Arrays()
        layouts = {name: _layout(settings.regions(name), fineness) for name in encoders}

        def cells(name: str, centres: np.ndarray) -> tuple[np.ndarray, int]:
            return layouts[name].cells(centres), layouts[name].cell_count

        if names := settings.stack.encoding_of("words"):
            local, _ = dense_descriptors(picture, tokens, settings, settings.words.step)
            votes = max(encoders[name].votes for name in names)
            voters = local.descriptors, nearest_words(local.descriptors, self.vocabulary["words"], votes)
            found |= {n: encoders[n].count_votes(*voters, *cells(n, local.centres)) for n in names}
        for channel, describe in CHANNELS.items():
            if names := settings.stack.encoding_of(channel):
                patches = describe(picture, tokens, settings)
                points = patches.projected(Projection(*self._arrays(channel, "pca_mean", "pca_axes")))
                found |= {n: encoders[n].accumulate(points, *cells(n, patches.centres)) for n in names}
        for source, own in (("lifted", tokens), ("companion", companion)):
            for name in settings.stack.encoding_of(source):
                assert own is not None
                lifted = lift(own.whole, *self._arrays(source, "mean", "signs"))
                found[name] = np.tile(lifted, (layouts[name].cell_count, 1))
        for name in settings.stack.encoding_of("token"):
            assert tokens is not None
            found[name] = _token_by_cell(tokens, layouts[name])
        for name in settings.stack.encoding_of("descriptors"):
            local, _ = dense_descriptors(picture, tokens, settings, settings.fisher.step)
            if fineness > 1:  # Given whole to one cell each, a few hundred patches would stripe a heat map.
                found[name] = layouts[name].shares(local.centres) @ local.descriptors
            else:
                found[name] = encoders[name].accumulate(local.descriptors, *cells(name, local.centres))
        return {name: Accumulated(encoders[name], layouts[name], found[name]) for name in found}

    @cached_property
    def _encoders(self) -> dict[str, Any]:
        codebooks: dict[str, Any] = {"words": self.vocabulary.get("words")}
        for channel in filter(self.settings.stack.encoding_of, CHANNELS):
            means, variances, priors = self._arrays(channel, "means", "variances", "priors")
            codebooks[channel] = Fisher(means, variances, priors, self.settings.fisher.cutoff)
        rows = {name: ENCODINGS[name] for name in self.settings.stack.names}
        return {
            n: e.encoder(codebooks.get(e.source), vars(self.settings).get(e.stage or ""))
            for n, e in rows.items()
        }

    def _arrays(self, channel: str, *names: str) -> list[np.ndarray]:
        return [self.vocabulary[f"{channel}.{name}"] for name in names]


def _token_by_cell(tokens: Tokens, layout: Layout) -> np.ndarray:
    """Equal shares of the class token. Aligned patches tell the cells apart, and leave the sum as it is."""
    by_cell = np.tile(tokens.whole, (layout.cell_count, 1))
    if tokens.aligned and layout.cell_count > 1:
        local = tokens.local()
        means = unit_length(layout.shares(local.centres) @ local.descriptors)
        by_cell += means - means.mean(axis=0)
    return by_cell
