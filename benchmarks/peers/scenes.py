"""Scene classifiers. A set holds `train/CLASS/` and `test/CLASS/`, and accuracy is the mean over classes."""

from pathlib import Path

import numpy as np

from peers.features import (
    dense_rootsift,
    dino_tokens,
    grey,
    on_all_cores,
    siglip_of_photos,
    siglip_of_texts,
    unit,
)

MOST_PIXELS = 200_000


def six_scales(path):
    image = grey(path)
    shrink = min((MOST_PIXELS / (image.width * image.height)) ** 0.5, 1)
    return dense_rootsift(image, [shrink * 2 ** (-n / 2) for n in range(6)], 5, 4, 0.005)


def vlfeat_ifv(train):
    """Improved Fisher vectors of the photo and its quarters. cyvlfeat's own mixture fit gives NaN here."""
    from cyvlfeat.fisher import fisher
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture

    rng = np.random.default_rng(0)
    described = on_all_cores(six_scales, [train[row] for row in rng.permutation(len(train))[:200]])
    sample = np.concatenate([found[rng.permutation(len(found))[:500]] for found, _ in described])
    pca = PCA(80).fit(sample)
    mixture = GaussianMixture(
        256, covariance_type="diag", max_iter=20, reg_covar=1e-5, init_params="k-means++", random_state=0
    ).fit(pca.transform(sample))
    learned = mixture.means_, mixture.covariances_, mixture.weights_
    gaussians = [np.ascontiguousarray(array, np.float32) for array in learned]

    def encode(path):
        descriptors, places = six_scales(path)
        points, quarter = pca.transform(descriptors).astype(np.float32), (places >= 0.5) @ (2, 1)
        regions = [points, *(points[quarter == number] for number in range(4))]
        vectors = [fisher(region, *gaussians, improved=True, fast=True) for region in regions]
        return np.concatenate(vectors) / np.float32(len(regions) ** 0.5)

    return lambda paths: np.stack(on_all_cores(encode, paths))


def dino_probe(_train):
    def encode(path):
        whole, patches, _ = dino_tokens(path)
        return np.concatenate([unit(whole), unit(patches.mean(axis=0))])

    return lambda paths: np.stack([encode(path) for path in paths])


ENCODERS = {"vlfeat-ifv": vlfeat_ifv, "dino-probe": dino_probe, "siglip-probe": lambda _: siglip_of_photos}
"""Each takes the training photos, and returns what turns photos into vectors."""


def labelled(folder, split: str):
    paths = sorted(Path(folder, split).glob("*/*"))
    return paths, [path.parent.name for path in paths]


def classify(method: str, folder: str) -> dict:
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import SVC

    (train, labels), (test, truth) = labelled(folder, "train"), labelled(folder, "test")
    encode = ENCODERS[method](train)
    known, unknown = encode(train), encode(test)
    svm = OneVsRestClassifier(SVC(kernel="precomputed", C=10)).fit(known @ known.T, labels)
    return {"accuracy": balanced_accuracy_score(truth, svm.predict(unknown @ known.T))}


def name(folder: str) -> dict:
    from sklearn.metrics import balanced_accuracy_score

    test, truth = labelled(folder, "test")
    classes = np.unique(truth)
    texts = siglip_of_texts([f"a photo of a {label.replace('_', ' ')}." for label in classes])
    guesses = classes[(siglip_of_photos(test) @ texts.T).argmax(axis=1)]
    return {"accuracy": balanced_accuracy_score(truth, guesses)}
