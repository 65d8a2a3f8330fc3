"""Descriptors from VLFeat, OpenCV and transformers. Each library is imported only if it is used."""

from functools import cache

import numpy as np
from joblib import Parallel, delayed
from PIL import Image

DINO, SIGLIP = "facebook/dinov2-small", "google/siglip-base-patch16-224"
IMAGENET_MEAN, IMAGENET_DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def on_all_cores(function, items) -> list:
    return Parallel(-1, batch_size=8)(map(delayed(function), items))


def grey(path) -> Image.Image:
    return Image.open(path).convert("L")


def rooted(descriptors):
    return np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1e-9))


def dense_rootsift(image: Image.Image, factors, step: int, size: int, least_contrast: float):
    """(n, 128) descriptors of the image at each scale, and their (n, 2) y, x as fractions of it."""
    from cyvlfeat.sift import dsift

    options = {"window_size": 1.5, "norm": True, "fast": True, "float_descriptors": True}
    descriptors, places = [], []
    for factor in factors:
        width, height = (round(side * factor) for side in image.size)
        if min(width, height) > 24:
            pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32) / 255
            frames, found = dsift(pixels, step=step, size=size, **options)
            found[frames[:, 2] < least_contrast] = 0
            descriptors.append(rooted(found))
            places.append(frames[:, :2] / (height, width))
    return np.concatenate(descriptors, dtype=np.float32), np.concatenate(places, dtype=np.float32)


def keypoint_rootsift(image: Image.Image, most: int):
    """(n, 128) descriptors, and their (n, 2) x, y in pixels."""
    import cv2

    points, found = cv2.SIFT_create(most).detectAndCompute(np.asarray(image), None)
    descriptors = np.zeros((0, 128), np.float32) if found is None else rooted(found)
    return descriptors, np.float32([point.pt for point in points]).reshape(-1, 2)


@cache
def pretrained(name: str):
    from transformers import AutoModel

    return AutoModel.from_pretrained(name).eval()


def dino_tokens(path):
    """The class token, about 256 patch tokens, and their y, x as fractions of the photo."""
    import torch

    image = Image.open(path).convert("RGB")
    rows = max(round(16 * (image.height / image.width) ** 0.5), 1)
    columns = max(round(256 / rows), 1)
    pixels = np.asarray(image.resize((14 * columns, 14 * rows), Image.Resampling.BICUBIC), np.float32) / 255
    batch = torch.from_numpy((pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION).permute(2, 0, 1)[None]
    with torch.inference_mode():
        tokens = pretrained(DINO)(batch).last_hidden_state[0].numpy()
    return tokens[0], tokens[1:], (np.indices((rows, columns)).reshape(2, -1).T + 0.5) / (rows, columns)


def siglip_of_photos(paths):
    import torch

    vectors = []
    for start in range(0, len(paths), 8):
        images = (Image.open(path).convert("RGB") for path in paths[start : start + 8])
        pixels = np.stack([image.resize((224, 224), Image.Resampling.BICUBIC) for image in images])
        with torch.inference_mode():
            batch = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 127.5 - 1
            vectors.append(pretrained(SIGLIP).vision_model(batch).pooler_output.numpy())
    return unit(np.concatenate(vectors))


def siglip_of_texts(texts):
    import torch
    from transformers import AutoProcessor

    tokens = AutoProcessor.from_pretrained(SIGLIP)(text=texts, padding="max_length", return_tensors="pt")
    with torch.inference_mode():
        return unit(pretrained(SIGLIP).text_model(**tokens).pooler_output.numpy())
