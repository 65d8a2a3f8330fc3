"""Place search. A set holds `database/`, a folder of queries, and a table of the correct pairs."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from peers.features import dense_rootsift, dino_tokens, grey, keypoint_rootsift, on_all_cores, unit

VERIFIED = 20
SEQUENCE_FRAMES, SPEEDS = 10, (0.8, 0.9, 1, 1.1, 1.2)


def photos_and_truth(folder, queries, truth):
    """The database, the queries, and a (queries, database) matrix of the correct pairs."""
    database, asked = (sorted(Path(folder, side).iterdir()) for side in ("database", queries))
    columns, rows = ({path: number for number, path in enumerate(side)} for side in (database, asked))
    correct = np.zeros((len(asked), len(database)), bool)
    with Path(folder, truth).open() as file:
        for pair in csv.DictReader(file):
            correct[rows[Path(folder, pair["query"])], columns[Path(folder, pair["database"])]] = True
    return database, asked, correct


def at_keypoints(path):
    descriptors, places = keypoint_rootsift(image := grey(path), 2000)
    return (descriptors, places / image.size) if len(places) else (np.zeros((1, 128), "f"), np.zeros((1, 2)))


def on_grids(path, sides=(448, 317, 224)):
    return dense_rootsift(image := grey(path), [side / max(image.size) for side in sides], 6, 6, 0)


def whitening(sample):
    from sklearn.decomposition import PCA

    pca = PCA(64).fit(sample)
    return lambda found: unit(pca.transform(found) / pca.explained_variance_**0.25).astype(np.float32)


def vlad(words, descriptors):
    nearest = (descriptors @ words.T - (words**2).sum(axis=1) / 2).argmax(axis=1)
    members = np.eye(len(words), dtype=np.float32)[nearest]
    return unit(unit(members.T @ descriptors - members.sum(axis=0)[:, None] * words).ravel())


def agreement(query, stored) -> int:
    """The most mutual nearest neighbours that share one shift."""
    similarities = query[0] @ stored[0].T
    best = similarities.argmax(axis=1)
    mutual = similarities[np.arange(len(best)), best] >= similarities.max(axis=0)[best]
    down, across = (abs(shift[:, None] - shift) < 0.1 for shift in (stored[1][best] - query[1])[mutual].T)
    return (down & across).sum(axis=1).max()


def rates(order, correct) -> dict:
    ranks = 1 + np.take_along_axis(correct, order, axis=1).argmax(axis=1)
    recalls = {f"recall_at_{depth}": (ranks <= depth).mean() for depth in (1, 20)}
    return recalls | {"anr": ranks.mean() / order.shape[1]}


def retrieve(method: str, folder: str, queries: str, truth: str) -> dict:
    from sklearn.cluster import KMeans

    database, asked, correct = photos_and_truth(folder, queries, truth)
    paths, count, rng = database + asked, len(database), np.random.default_rng(0)
    if method == "dino":
        features = [dino_tokens(path)[1:] for path in paths]
    else:
        features = on_all_cores({"sift": at_keypoints, "dense": on_grids}[method], paths)
    share = 100_000 // count
    sample = np.concatenate([found[rng.permutation(len(found))[:share]] for found, _ in features[:count]])
    embed = whitening(sample) if method == "dense" else unit
    features = [(embed(found), places) for found, places in features]
    kmeans = KMeans(32 if method == "dino" else 64, n_init=1, max_iter=30, random_state=0).fit(embed(sample))
    vectors = np.stack([vlad(kmeans.cluster_centers_, found) for found, _ in features])
    order = np.argsort(-vectors[count:] @ vectors[:count].T, axis=1)
    unverified = rates(order, correct)
    if method == "dense":  # Matching all three grids would take many times as long.
        coarse = on_all_cores(partial(on_grids, sides=(224,)), paths)
        features = [(embed(found), places) for found, places in coarse]
    for row, query in zip(order, features[count:], strict=True):
        row[:VERIFIED] = sorted(row[:VERIFIED], key=lambda column: -agreement(query, features[column]))
    return {"vlad": unverified, "verified": rates(order, correct)}


def normalised_patches(path):
    thumbnail = np.asarray(grey(path).resize((64, 32), Image.Resampling.LANCZOS), np.float32)
    patches, within = thumbnail.reshape(4, 8, 8, 8), {"axis": (1, 3), "keepdims": True}
    return ((patches - patches.mean(**within)) / (patches.std(**within) + 1e-3)).ravel()


def sequence(folder: str, queries: str, truth: str) -> dict:
    """SeqSLAM (Milford and Wyeth 2012): the cheapest straight track through locally normalised costs."""
    from scipy.ndimage import uniform_filter1d
    from scipy.spatial.distance import cdist

    database, asked, correct = photos_and_truth(folder, queries, truth)
    costs = cdist(*([normalised_patches(path) for path in side] for side in (asked, database)), "cityblock")
    costs -= uniform_filter1d(costs, 11, axis=1)
    costs /= np.sqrt(uniform_filter1d(costs**2, 11, axis=1)) + 1e-6
    rows, columns = np.indices(costs.shape)

    def track(speed: float):
        return sum(
            costs[(rows + n).clip(0, len(asked) - 1), (columns + round(speed * n)).clip(0, len(database) - 1)]
            for n in range(-SEQUENCE_FRAMES // 2, SEQUENCE_FRAMES // 2 + 1)
        )

    tracks = np.min([track(speed) for speed in SPEEDS], axis=0)
    best = tracks.argmin(axis=1)
    margins = np.where(abs(columns - best[:, None]) > 5, tracks, np.inf).min(axis=1) - tracks.min(axis=1)
    right = correct[np.arange(len(asked)), best]
    before_an_error = np.cumprod(right[np.argsort(-margins)])
    return {"recall_at_1": right.mean(), "recall_at_full_precision": before_an_error.mean()}
