"""The paper's baseline."""

from collections.abc import Sequence

import numpy as np

from sceneparts.encoding.pooling import unit_length
from sceneparts.encoding.words import Histogram
from sceneparts.matching.shortlist.ranker import Ranker
from sceneparts.runtime.execution import Run


class TfIdf(Ranker):
    """The bag-of-words baseline: cosines of word counts weighted by inverse document frequency."""

    dtype = "<u2"

    def __init__(self, words: np.ndarray) -> None:
        self._encoder, self.shape = Histogram(words), (len(words),)

    def summarise(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        counts = self._encoder.accumulate(descriptors, cells, membership.shape[1]).sum(axis=0, keepdims=True)
        return np.minimum(counts, np.iinfo(self.dtype).max)

    def score(
        self, query: np.ndarray, blocks: Sequence[np.ndarray], allowed: np.ndarray, run: Run
    ) -> np.ndarray:
        photos_using = sum(np.count_nonzero(block, axis=0) for block in blocks)
        # Counting one photo more keeps a weight for words that every photo uses, as in an index of one.
        idf = np.log((len(allowed) + 1) / np.maximum(photos_using, 1)).astype(np.float32)
        weighted = unit_length(query[0] * idf)
        return np.concatenate(run.map(lambda block: unit_length(block * idf) @ weighted, blocks))

    def vectors(self, summaries: np.ndarray) -> np.ndarray:
        return unit_length(summaries.astype(np.float32))
