"""Painting over the evidence that a report shows must cost more than painting elsewhere."""

import runpy
from pathlib import Path

from sceneparts.images import as_photos, find_photos


def test_masking_the_top_evidence_lowers_the_score_more_than_random_masks(classifier, demo):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "faithfulness.py"))
    summary = benchmark["measure"](classifier.model_, as_photos(find_photos([demo.scenes])[::2]))
    assert list(summary) == ["boxed parts", "hottest cells"]
    for figures in summary.values():
        assert figures["fall"] > figures["random_fall"] + 2 * figures["standard_error"]
