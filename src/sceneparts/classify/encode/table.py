"""Every encoding that a stack can hold. A new one is a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sceneparts.encoding.pooling import Encoder, Mean
from sceneparts.encoding.vlad import Vlad
from sceneparts.encoding.words import Histogram, KernelCodebook, LocalityConstrained

PARTS, TOKEN = "bop", "cls"


@dataclass(frozen=True)
class Encoding:
    """`source` is what it encodes: `parts`, visual `words`, the `fisher`, `colour` or `blocks` mixture,
    the backbone's class `token`, that token `lifted`, the `companion` backbone's lifted, or plain local
    `descriptors`.

    `stage` names the settings that hold its regions, and `weight` the one that sets its variance.
    `encoder` takes the source's codebook and that stage. A region has `values` numbers for each
    one in the codebook, and `chi2` triples them.
    """

    title: str
    source: str
    stage: str | None
    encoder: Callable[[Any, Any], Encoder] = lambda *_: Mean()
    values: int = 1
    chi2: bool = False
    weight: str | None = None


def _bag_of_words(title: str, encoder: Callable[[Any, Any], Encoder]) -> Encoding:
    return Encoding(title, "words", "words", encoder, chi2=True)


ENCODINGS = {
    PARTS: Encoding("Parts", "parts", "parts", chi2=True, weight="part_weight"),
    "vq": _bag_of_words("Visual words", lambda words, _: Histogram(words)),
    "kcb": _bag_of_words("Kernel codebook", lambda words, s: KernelCodebook(words, s.neighbours, s.sigma)),
    "llc": _bag_of_words("LLC", lambda words, s: LocalityConstrained(words, s.neighbours)),
    "fisher": Encoding("Fisher vector", "fisher", "fisher", lambda mixture, _: mixture, values=2),
    "vlad": Encoding("VLAD", "fisher", "fisher", lambda mixture, _: Vlad(mixture.means)),
    "colour": Encoding("Colours", "colour", "colour", lambda mixture, _: mixture, 2, weight="colour_weight"),
    "blocks": Encoding("Patterns", "blocks", "blocks", lambda mixture, _: mixture, 2, weight="blocks_weight"),
    TOKEN: Encoding("Whole photo", "token", None),
    "lifted": Encoding("Whole photo, lifted", "lifted", None),
    "companion": Encoding("Second network", "companion", None),
    "mean": Encoding("Mean patch", "descriptors", "fisher"),
}
