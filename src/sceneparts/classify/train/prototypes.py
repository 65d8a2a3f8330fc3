"""Each class's mean direction among a network's lifted tokens, which tells members from strangers well."""

import numpy as np

from sceneparts.classify.train.gram import Vectors
from sceneparts.encoding.pooling import unit_length
from sceneparts.runtime.execution import Run


def learn_prototypes(vectors: Vectors, labels: np.ndarray, run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Unit (classes, width) directions of the first rows, which have these `labels` and unit length.

    Also returns each row's (rows, 1) cosine with the nearest direction, had the row been left out.
    """
    rows, members = np.arange(len(labels)), labels == np.arange(labels.max() + 1)[:, None]
    sums = vectors.combine(rows, members, run)
    products, squares = vectors.products(rows, sums, run), (sums**2).sum(axis=1)
    lengths = np.sqrt(np.maximum(squares - members.T * (2 * products - 1), 0.1))
    return unit_length(sums), ((products - members.T) / lengths).max(axis=1, keepdims=True)
