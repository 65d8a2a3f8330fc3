"""Each kernel beside its peer, on one core and one 816 × 612 photo."""

import time

import numpy as np
from skimage import data

from sceneparts.encoding.codebook import learn_projection, learn_words
from sceneparts.encoding.fisher import learn_fisher
from sceneparts.encoding.pooling import pool
from sceneparts.encoding.vlad import Vlad
from sceneparts.encoding.words import Histogram, KernelCodebook, LocalityConstrained
from sceneparts.features import dense_sift, hog
from sceneparts.features.dense import dense_features
from sceneparts.features.pyramid import GridSettings, picture_pyramids
from sceneparts.geometry import Layout
from sceneparts.images import as_photo, decode, resize
from sceneparts.parts.scan import scan
from sceneparts.parts.spectra import TILE
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.execution import Run, serial_libraries
from sceneparts.runtime.simd import BATCH, multiply_packed, pack_columns

SIX_SCALES = [2 ** (-i / 2) for i in range(6)]


def fastest(functions: dict, rounds: int = 5) -> dict:
    """The best milliseconds of each, taken in turns so that a slow spell hits all alike."""
    best = dict.fromkeys(functions, np.inf)
    for _ in range(rounds):
        for name, function in functions.items():
            start = time.perf_counter()
            function()
            best[name] = min(best[name], round(1000 * (time.perf_counter() - start), 2))
    return best


def beside(ours, peers: dict, rounds: int = 5) -> dict:
    times = fastest({"ours": ours, **peers}, rounds)
    return {"ms": times, "times_as_fast": round(min(times[name] for name in peers) / times["ours"], 1)}


def kernels(_bench) -> dict:
    picture = decode(as_photo(data.stereo_motorcycle()[0][:, :667]), 816 * 612, enlarge=True)
    with serial_libraries:
        descriptors = dense_features(picture.grey, SIX_SCALES, 4, 4).descriptors
        return {
            "matrix_product": matrix_product(),
            **features(picture.grey),
            "scan": part_scan(picture),
            **fisher(descriptors),
            **words(descriptors),
        }


def matrix_product() -> dict:
    """The float32 rate of each library that can multiply matrices here, in GFLOPS."""
    import torch

    torch.set_num_threads(1)
    square = np.random.default_rng(0).random((1536, 1536), np.float32)
    rows, packed, target = square[:BATCH, :128].copy(), pack_columns(square[:128]), square[:BATCH].copy()
    tensor = torch.from_numpy(square)
    products = {
        "numpy": lambda: square @ square,
        "torch": lambda: tensor @ tensor,
        "ours_in_cache": lambda: [multiply_packed(rows, packed, target) for _ in range(384)],
    }
    return {name: round(2 * 1536**3 / ms / 1e6) for name, ms in fastest(products).items()}


def with_rate(timed: dict, multiplications: int) -> dict:
    return timed | {"gflops": round(2 * multiplications / timed["ms"]["ours"] / 1e6)}


def features(grey) -> dict:
    from cyvlfeat.hog import hog as vlfeat_hog
    from cyvlfeat.sift import dsift

    scales = [resize(grey, factor) for factor in SIX_SCALES]
    options = {"step": 4, "size": 4, "window_size": 1.5, "fast": True, "float_descriptors": True}
    return {
        "hog": beside(lambda: hog(grey), {"vlfeat": lambda: vlfeat_hog(grey, 8)}, 20)
        | {"largest_difference": float(abs(hog(grey) - vlfeat_hog(grey, 8)).max())},
        "dense_sift": beside(
            lambda: [dense_sift(scale) for scale in scales],
            {"vlfeat": lambda: [dsift(scale, **options) for scale in scales]},
        ),
    }


def part_scan(picture) -> dict:
    """1,024 parts over four scales, from HOG cells and plain filters to each part's best score."""
    import torch

    torch.set_num_threads(1)
    (pyramid,) = picture_pyramids([picture], GridSettings(), None)
    filters = np.random.default_rng(0).normal(size=(1024, 8, 8, 31)).astype(np.float32)

    def ours():
        return scan(Tiles([pyramid], 8, Layout.of("2x2")), filters).scores[0].max(axis=0)

    def conv2d(layout):
        weights, *grids = (
            torch.from_numpy(array).permute(0, 3, 1, 2).contiguous(memory_format=layout)
            for array in (filters, *(grid.cells[None] for grid in pyramid))
        )
        return lambda: torch.cat([torch.conv2d(grid, weights).amax((2, 3)) for grid in grids]).amax(0).numpy()

    peers = {"torch": conv2d(torch.contiguous_format), "torch_channels_last": conv2d(torch.channels_last)}
    # Only the products of spectra are counted, not the transforms on either side of them.
    products = len(Tiles([pyramid], 8, Layout.of("2x2")).slots) * (TILE**2 // 2 + 2) * 4 * 31 * len(filters)
    return with_rate(beside(ours, peers), products) | {
        "largest_difference": float(abs(ours() - peers["torch"]()).max())
    }


def whole(encoder, descriptors):
    return pool(encoder, descriptors, np.zeros(len(descriptors), np.int32), np.ones((1, 1), bool))[0]


def fisher(descriptors) -> dict:
    from cyvlfeat.fisher import fisher as vlfeat_fisher
    from skimage.feature import fisher_vector
    from sklearn.mixture import GaussianMixture

    points = learn_projection(descriptors, 80)(descriptors)
    encoder = learn_fisher(np.random.default_rng(0).permutation(points), 256, 0, Run(1))
    arrays = encoder.means, encoder.variances, encoder.priors
    mixture = GaussianMixture(256, covariance_type="diag")
    mixture.means_, mixture.covariances_, mixture.weights_ = arrays
    mixture.precisions_cholesky_ = encoder.variances**-0.5
    peers = {
        "vlfeat": lambda: vlfeat_fisher(points, *arrays, improved=True, fast=True),
        "scikit_image": lambda: fisher_vector(points, mixture, improved=True),
    }
    cosine = float(whole(encoder, points) @ vlfeat_fisher(points, *arrays, improved=True))
    timed = with_rate(beside(lambda: whole(encoder, points), peers, 3), len(points) * 161 * 256)
    return {"fisher": timed | {"cosine_with_vlfeat": cosine}}


def words(descriptors) -> dict:
    """The peer only finds the nearest words; it is spared the coding and pooling that ours includes."""
    import faiss

    faiss.omp_set_num_threads(1)
    vocabulary = learn_words(descriptors[::10], 2000, 0, rounds=2)
    encoders = {
        "vq": (Histogram(vocabulary), 1),
        "kcb": (KernelCodebook(vocabulary), 5),
        "llc": (LocalityConstrained(vocabulary), 5),
        "vlad": (Vlad(vocabulary[:256]), 1),
    }
    return {
        name: beside(
            lambda e=encoder: whole(e, descriptors),
            {"faiss": lambda e=encoder, k=neighbours: faiss.knn(descriptors, e.words, k)},
            3,
        )
        for name, (encoder, neighbours) in encoders.items()
    }
