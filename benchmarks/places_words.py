"""Search by words: each class name of places50 as a query, beside SigLIP as users run it."""

import time
from pathlib import Path

import numpy as np
from PIL import Image
from places_sets import Bench, percent
from timing import milliseconds, seconds

from sceneparts.features.learned.weights import SIGLIP

FIRST = 10
PROMPTS = ("{}", "a photo of a {}.")


def words(bench: Bench, splits=("test",), methods=("sceneparts", "transformers")) -> dict:
    """The precision of the first 10. Our constants were chosen on `words:train`."""
    results = {}
    for split in splits:
        folder = bench.data / "places50" / split
        classes = sorted(path.name for path in folder.iterdir())
        for method in methods:
            search = {"sceneparts": _ours, "transformers": _theirs}[method]
            for row, (found, facts) in search(bench, folder, [c.replace("_", " ") for c in classes]).items():
                right = [
                    [Path(p).parent.name == c for p in own] for c, own in zip(classes, found, strict=True)
                ]
                results[f"{split}: {row}"] = {"precision_at_10": percent(right), **facts}
    return results


def _ours(bench: Bench, folder: Path, names: list[str]) -> dict:
    start = time.process_time()
    with bench.index(folder, "language") as index:
        facts = {"index_core_s": round(time.process_time() - start)}
        found = [[match.image for match in index.search_text(name, FIRST)] for name in names]
        facts |= milliseconds([seconds(index.search_text, name, FIRST) for name in names])
    return {"sceneparts": (found, facts)}


def _theirs(_: Bench, folder: Path, names: list[str]) -> dict:
    import torch
    from transformers import AutoModel, AutoProcessor

    start, paths = time.process_time(), sorted(folder.glob("*/*"))
    model, processor = AutoModel.from_pretrained(SIGLIP), AutoProcessor.from_pretrained(SIGLIP, backend="pil")

    @torch.inference_mode()
    def embed(half, **given) -> np.ndarray:
        vectors = half(**processor(**given, padding="max_length", return_tensors="pt")).pooler_output
        return torch.nn.functional.normalize(vectors).numpy()

    batches = ([Image.open(p).convert("RGB") for p in paths[n : n + 8]] for n in range(0, len(paths), 8))
    photos = np.concatenate([embed(model.vision_model, images=batch) for batch in batches])
    facts, results = {"index_core_s": round(time.process_time() - start)}, {}
    for prompt in PROMPTS:
        scores = embed(model.text_model, text=[prompt.format(name) for name in names]) @ photos.T
        found = [[paths[n] for n in np.argsort(-own)[:FIRST]] for own in scores]
        results[f"transformers, {prompt.format('NAME')}"] = found, facts
    return results
