"""Each encoder against a naive twin, or a released library."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from skimage.feature import fisher_vector
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.mixture import GaussianMixture

from sceneparts.encoding.chi2 import chi2_map
from sceneparts.encoding.codebook import learn_projection, nearest_words
from sceneparts.encoding.fisher import Fisher, learn_fisher
from sceneparts.encoding.pooling import pool
from sceneparts.encoding.posteriors import log_terms, weighted_powers
from sceneparts.encoding.vlad import Vlad
from sceneparts.encoding.words import Histogram, KernelCodebook, LocalityConstrained
from sceneparts.geometry import LAYOUTS, Layout
from sceneparts.runtime.execution import Run

RNG = np.random.default_rng(0)
DESCRIPTORS, WORDS = RNG.random((301, 9), np.float32), RNG.random((37, 9), np.float32)
DISTANCES = cdist(DESCRIPTORS, WORDS)
FISHER = Fisher(
    WORDS, RNG.uniform(0.03, 0.1, WORDS.shape).astype(np.float32), np.full(37, 1 / 37, np.float32)
)
ENCODERS = [Histogram(WORDS), KernelCodebook(WORDS), LocalityConstrained(WORDS), Vlad(WORDS), FISHER]


def whole(encoder, descriptors=DESCRIPTORS):
    return pool(encoder, descriptors, np.zeros(len(descriptors), int), np.ones((1, 1), bool))[0]


def improved(vector):
    return np.sign(vector) * np.sqrt(abs(vector) / abs(vector).sum())


def test_nearest_words_match_a_full_sort():
    found = np.take_along_axis(DISTANCES, nearest_words(DESCRIPTORS, WORDS, 5), axis=1)
    np.testing.assert_allclose(found, np.sort(DISTANCES)[:, :5], rtol=2e-4)  # Rounding may swap near ties.


def test_projection_is_pca():
    expected = PCA(4).fit_transform(DESCRIPTORS)
    np.testing.assert_allclose(abs(learn_projection(DESCRIPTORS, 4)(DESCRIPTORS)), abs(expected), atol=1e-4)
    unit = learn_projection(DESCRIPTORS, 4)(DESCRIPTORS, unit_length=True)
    np.testing.assert_allclose(
        abs(unit), abs(expected) / np.linalg.norm(expected, axis=1)[:, None], atol=1e-3
    )
    np.testing.assert_allclose(learn_projection(DESCRIPTORS, 4, 1)(DESCRIPTORS).std(axis=0), 1, atol=1e-4)


def test_vq_counts_nearest_words():
    expected = np.bincount(DISTANCES.argmin(axis=1), minlength=37) / 301
    np.testing.assert_allclose(whole(Histogram(WORDS)), expected, atol=1e-6)


def test_kernel_codebook_matches_its_naive_twin():
    votes = np.exp(-(DISTANCES**2) / (2 * 0.3**2)) * np.eye(37)[nearest_words(DESCRIPTORS, WORDS, 5)].sum(
        axis=1
    )
    expected = (votes / votes.sum(axis=1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(whole(KernelCodebook(WORDS, sigma=0.3)), expected, atol=1e-6)


def test_llc_max_pools_the_best_affine_reconstruction():
    codes = np.zeros_like(DISTANCES)
    for code, descriptor, near in zip(codes, DESCRIPTORS, DISTANCES.argsort(axis=1)[:, :5], strict=True):
        first, others = WORDS[near[0]], WORDS[near[1:]]
        code[near[1:]] = np.linalg.lstsq((others - first).T, descriptor - first)[0]
        code[near[0]] = 1 - code.sum()
    expected = codes.max(axis=0) / codes.max(axis=0).sum()
    np.testing.assert_allclose(
        whole(LocalityConstrained(WORDS)), expected, rtol=0.02
    )  # The ridge shifts it a little.


def test_vlad_matches_its_naive_twin():
    sums = [(DESCRIPTORS[DISTANCES.argmin(axis=1) == k] - word).sum(axis=0) for k, word in enumerate(WORDS)]
    np.testing.assert_allclose(whole(Vlad(WORDS)), improved(np.ravel(sums)), atol=1e-4)


def test_fisher_matches_its_naive_twin():
    z = (DESCRIPTORS[:, None] - FISHER.means) / np.sqrt(FISHER.variances)
    q = FISHER.priors * np.exp(-(z**2).sum(axis=2) / 2) / np.sqrt(FISHER.variances.prod(axis=1))
    q = (q / q.sum(axis=1, keepdims=True))[..., None] / np.sqrt(FISHER.priors)[:, None]
    expected = np.ravel([(q * z).sum(axis=0), (q * (z**2 - 1)).sum(axis=0) / np.sqrt(2)])
    np.testing.assert_allclose(whole(FISHER), improved(expected), atol=2e-3)


@pytest.mark.parametrize(
    ("depth", "gaussians", "cutoff"), [(1, 1, 1), (9, 37, 1e-9), (64, 256, 0.01), (83, 70, 1e-4)]
)
def test_posteriors_miss_no_gaussian_however_narrow_or_far(depth, gaussians, cutoff):
    rng = np.random.default_rng(depth)
    means = rng.normal(0, 0.1, (gaussians, depth)).astype(np.float32)
    variances = (10 ** rng.uniform(-3, -1.5, (gaussians, 1)) * np.ones(depth)).astype(np.float32)
    priors, cells = rng.dirichlet(np.full(gaussians, 5)).astype(np.float32), rng.integers(3, size=211)
    x = means[rng.integers(gaussians, size=211)] + rng.normal(0, 0.05, (211, depth)).astype(np.float32)
    x[0], x[1] = 0, 3
    logs = (
        np.log(priors) - ((x[:, None].astype(float) - means) ** 2 / variances + np.log(variances)).sum(2) / 2
    )
    q = np.exp(logs - logs.max(axis=1, keepdims=True))
    q[q < cutoff] = 0
    q = (cells == np.arange(3)[:, None])[..., None] * q / q.sum(axis=1, keepdims=True)
    masses, sums = weighted_powers(x, cells, 3, log_terms(means, variances, priors), cutoff)
    np.testing.assert_allclose(masses, q.sum(axis=1), atol=1e-3)
    np.testing.assert_allclose(sums[..., :depth], np.einsum("cnk,pnd->ckpd", q, [x, x**2]), atol=5e-3)


def test_fisher_matches_scikit_image():
    mixture = GaussianMixture(5, covariance_type="diag", random_state=0).fit(DESCRIPTORS[:150])
    ours = Fisher(*(np.float32(a) for a in (mixture.means_, mixture.covariances_, mixture.weights_)))
    # scikit-image leads with the priors' gradients, and has the opposite sign for the variances'.
    theirs = fisher_vector(DESCRIPTORS[150:], mixture)[5:] * np.repeat([1, -1], 45)
    np.testing.assert_allclose(whole(ours, DESCRIPTORS[150:]), improved(theirs), atol=2e-3)


def test_em_recovers_a_mixture():
    rng = np.random.default_rng(1)
    sample = rng.permutation(np.r_[rng.normal(-2, 0.5, (3000, 3)), rng.normal(2, 1, (1000, 3))]).astype(
        np.float32
    )
    found = learn_fisher(sample, 2, 0, Run(1))
    order = found.means[:, 0].argsort()
    np.testing.assert_allclose(found.priors[order], [0.75, 0.25], atol=0.01)
    np.testing.assert_allclose(found.means[order], [[-2] * 3, [2] * 3], atol=0.1)
    np.testing.assert_allclose(found.variances[order], [[0.25] * 3, [1] * 3], rtol=0.15)


def test_chi2_map_matches_scikit_learn_and_is_odd():
    values = np.r_[0, DESCRIPTORS[0]].astype(np.float32)
    expected = AdditiveChi2Sampler(sample_steps=2).fit_transform(values[:, None])
    np.testing.assert_allclose(chi2_map(values), expected, atol=1e-6)
    np.testing.assert_array_equal(chi2_map(-values), -chi2_map(values))


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.sampled_from(ENCODERS), st.sampled_from(LAYOUTS), st.integers(1, 12), st.integers(0, 301))
def test_pooling_by_cells_equals_encoding_each_region_alone(encoder, name, fineness, count):
    layout, points = Layout.of(name, fineness), np.random.default_rng(count).random((count, 2))
    pooled = pool(encoder, DESCRIPTORS[:count], layout.cells(points), layout.membership)
    regions = [
        ((points * (columns, rows)).astype(int) == (column, row)).all(axis=1)
        for rows, columns in layout.grids
        for row, column in np.ndindex(rows, columns)
    ]
    np.testing.assert_allclose(
        pooled, [whole(encoder, DESCRIPTORS[:count][inside]) for inside in regions], atol=1e-3
    )
