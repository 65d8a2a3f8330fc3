"""SigLIP's view of a photo and of a description, and how well the two fit.

A photo's summary is its embedding, a byte for each value. The constants were chosen on the training photos
of places50, where the words as typed did better than any prompt around them.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.encoding.pooling import unit_length
from sceneparts.errors import InputError
from sceneparts.features.learned.pretrained import Pretrained
from sceneparts.features.learned.weights import SIGLIP
from sceneparts.images import Photo, Picture, decode
from sceneparts.retrieve.settings import IndexSettings
from sceneparts.retrieve.store.meanings import RowsOnDisk
from sceneparts.runtime.execution import spans

_ANYTHING, _LESS_OF_ANYTHING = "a photo", 0.25
_FEEDBACK, _FEEDBACK_PHOTOS, _FEEDBACK_GAP = 0.05, 10, 0.01
_MOST_CHARACTERS, _LAST_LATIN_LETTER = 1000, "\u024f"
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Language:
    network: Pretrained
    pixels: int

    @staticmethod
    def of(settings: IndexSettings, device: str) -> "Language | None":
        network = Pretrained(settings.language, device)
        return Language(network, settings.features.pixels) if settings.language.weights else None

    def picture(self, photo: Photo, known: Picture | None = None) -> Picture:
        """The picture that is `known` from place search will do, unless it was enlarged, which blurs it."""
        if known and math.prod(known.original_size) >= self.pixels:
            return known
        return decode(photo, self.pixels)

    def summaries(self, pictures: Sequence[Picture]) -> list[bytes]:
        wholes = [tokens.whole for tokens in self.network.tokens(pictures)]
        return [np.rint(127 * whole / np.abs(whole).max()).astype(np.int8).tobytes() for whole in wholes]

    def direction(self, text: str, warn: Callable[[str], None]) -> np.ndarray:
        """(depth,) float32: the words' embedding, less some of what any photo fits."""
        own, anything = self.network.meanings([self._readable(text, warn), _ANYTHING])
        return unit_length(own - _LESS_OF_ANYTHING * anything)

    def _readable(self, text: str, warn: Callable[[str], None]) -> str:
        if not isinstance(text, str):
            raise InputError(
                f"A {type(text).__name__} is not a description; give text such as 'a red bridge'."
            )
        # The tokenizer would drop these marks and join the words around them, or take </s> for the end.
        words = " ".join(re.sub(r"[^\w'.]|_", " ", unicodedata.normalize("NFKC", text)).split())
        if not any(map(str.isalnum, words)):
            raise InputError("There are no words to search for; describe the photo, as in 'a red bridge'.")
        count, room = self.network.count_tokens(words[:_MOST_CHARACTERS])
        if count > room or len(words) > _MOST_CHARACTERS:
            raise InputError(f"That description is too long; keep it under about {2 * room // 3} words.")
        if self.network.settings.weights == SIGLIP and max(words) > _LAST_LATIN_LETTER:
            warn("The network learned little but English; describe the photo in that.")
        return words


def fits(direction: np.ndarray, summaries: np.ndarray | RowsOnDisk) -> np.ndarray:
    """(photos,) from int8 summaries (photos, depth): each one's cosine with the words, and a little feedback.

    Photos gain for resembling those that fit best, where these differ from the collection's mean (Rocchio).
    One that fits far better than the rest is nearly all of that feedback, so it keeps its lead.
    """
    if not len(summaries):
        return np.zeros(0, np.float32)
    scores, mean = _scan(direction, summaries)
    best = np.argsort(-scores, kind="stable")[:_FEEDBACK_PHOTOS]
    weights = np.exp((scores[best] - scores[best[0]]) / _FEEDBACK_GAP)
    rows = np.concatenate([summaries[row : row + 1] for row in best.tolist()], dtype=np.float32)
    feedback = unit_length(weights @ (unit_length(rows) - mean))
    return scores + _FEEDBACK * (_scan(feedback, summaries)[0] - mean @ feedback)


def _scan(direction: np.ndarray, summaries: np.ndarray | RowsOnDisk) -> tuple[np.ndarray, np.ndarray]:
    """The products of their unit vectors with a direction, and the mean of those vectors."""
    products, total = [], np.zeros(len(direction))
    for span in spans(len(summaries), _ROWS_AT_ONCE):
        rows = summaries[span].astype(np.float32)
        scales = 1 / np.sqrt(np.einsum("ij,ij->i", rows, rows))
        # einsum, unlike BLAS, adds up every row in the same order, so copies of a photo tie.
        products.append(np.einsum("ij,j->i", rows, direction) * scales)
        total += np.einsum("i,ij->j", scales, rows)
    return np.concatenate(products), (total / len(summaries)).astype(np.float32)
