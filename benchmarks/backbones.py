"""Both backbones on a device, beside transformers: python benchmarks/backbones.py [DEVICE]

The weights are random, in the published shapes, so it needs no download and no photo set.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timing import seconds
from transformers import Dinov2Config, Dinov2Model, SiglipConfig, SiglipModel

from sceneparts import SceneClassifier
from sceneparts.demo.scenes import draw_scenes
from sceneparts.features.learned.inference import choose_device, run_backbone
from sceneparts.features.learned.weights import BackboneSettings

PHOTOS, BATCH = 512, 8


def through_transformers(model, pixels: np.ndarray, device) -> torch.Tensor:
    batch = torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2) / 255
    with torch.inference_mode():
        if isinstance(model, SiglipModel):
            return model.vision_model(2 * batch - 1).pooler_output.cpu()
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=device)
        return model((batch - mean[:, None, None]) / deviation[:, None, None]).pooler_output.cpu()


def photos_a_second(function, pixels: np.ndarray) -> int:
    function(pixels[:BATCH])
    return round(len(pixels) / seconds(list, map(function, np.split(pixels, len(pixels) // BATCH))))


def backbones(device: str = "auto") -> dict:
    scenes, results = draw_scenes(PHOTOS // 4, seed=0), {}
    images, labels = [scene.image for scene in scenes], [scene.label for scene in scenes]
    pixels = np.stack([Image.fromarray(image).resize((224, 224)) for image in images])
    small = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    for name, model, patches in (
        ("DINOv2", Dinov2Model(small), 256),
        ("SigLIP", SiglipModel(SiglipConfig()), 144),
    ):
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            Path(folder, "tokenizer.json").touch()
            ours = partial(run_backbone, settings=BackboneSettings(folder), device=device)
            theirs = partial(
                through_transformers, model.eval().to(choose_device(device)), device=choose_device(device)
            )
            cosines = torch.cosine_similarity(
                torch.tensor(ours(pixels[:BATCH])[:, 0]).float(), theirs(pixels[:BATCH])
            )
            row = {"least_cosine": round(cosines.min().item(), 5)}
            row |= {"network": photos_a_second(ours, pixels), "transformers": photos_a_second(theirs, pixels)}
            for jobs in (2, -1):
                settings = {"backbone.weights": folder, "backbone.patches": patches}
                classifier = SceneClassifier("deep", settings, n_jobs=jobs, device=device).fit(
                    images[::8], labels[::8]
                )
                row[f"classified, jobs {jobs}"] = round(PHOTOS / seconds(classifier.predict, images))
            results[name] = row
    return results


if __name__ == "__main__":
    print(json.dumps(backbones(*sys.argv[1:]), indent=1))
