import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.text import Text
from odd_names import LABELS
from PIL import Image

from sceneparts import PlaceIndex, SceneClassifier
from sceneparts.errors import InputError
from sceneparts.features import hog
from sceneparts.images import as_photos
from sceneparts.report import draw, page_images
from sceneparts.report.canvas import Canvas, joined, numbered
from sceneparts.report.page_images import PageImage, PagePhotos
from sceneparts.report.rasters import AGAINST, FOR, heat_overlay, hog_template
from sceneparts.report.scene_views import best_classes, score_terms
from sceneparts.report.wording import clock
from sceneparts.retrieve.evaluation import evaluate
from sceneparts.runtime.execution import Run


def blank(width, height):
    return PageImage.of(np.zeros((8, 8, 3), np.uint8), (width, height))


def rendered_text(figure):
    """Also checks that a notebook can show the figure."""
    assert Image.open(io.BytesIO(figure._repr_png_())).format == "PNG"
    return "\n".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("slope", [0, 1, -1])
def test_a_template_shows_the_edges_that_it_rewards(slope):
    ys, xs = np.mgrid[:64, :64]
    stripes = (0.5 + 0.5 * np.sin((ys - slope * xs) / 2)).astype(np.float32)
    cell = hog_template(hog(stripes)[3:4, 3:4]).astype(float)
    dy, dx = np.indices(cell.shape) - len(cell) // 2
    direction = np.arctan2(2 * (cell * dx * dy).sum(), (cell * (dx**2 - dy**2)).sum()) / 2
    assert direction == pytest.approx(np.arctan(slope), abs=0.15)


def test_heat_is_coloured_by_sign_and_shaded_by_size():
    pixels = np.asarray(heat_overlay(np.array([[2.0, -1.0], [0.0, 0.0]]), (40, 30)).image())
    assert (tuple(pixels[0, 0, :3]), tuple(pixels[0, 1, :3])) == (FOR, AGAINST)
    assert pixels[..., 3].tolist() == [[204, 102], [0, 0]]
    mostly_for = np.asarray(heat_overlay(np.array([[3.0, 3, 1, 7, -1]]), (40, 30)).image())
    assert mostly_for[..., 3].tolist() == [[0, 0, 0, 204, 51]]


def test_a_matchs_boxes_follow_it_beside_the_query():
    canvas = joined(blank(200, 100), blank(600, 400), [([0, 0, 20, 20], [200, 0, 600, 400])])
    left = canvas.layers[1].x
    assert canvas.marks[1].box == [left + 50, 0, left + 150, 100]
    assert canvas.links[0].box == (10, 10, left + 100, 50)
    assert canvas.view == (0, 0, left + 150, 100)


def test_badges_in_one_corner_do_not_hide_each_other():
    canvas = Canvas.of(blank(100, 100), numbered([[0, 0, 50, 50], [1, 0, 90, 90], [0, 1, 70, 70]]))
    assert np.diff([x for _, (x, _) in canvas.badges]) == pytest.approx(canvas.badge_size)


def test_photos_shrink_to_share_the_budget(monkeypatch):
    monkeypatch.setattr(page_images, "PHOTO_BYTES", 60_000)
    photos = as_photos(list(np.random.default_rng(0).integers(0, 256, (20, 300, 400, 3), np.uint8)))
    pictures = PagePhotos(photos, Run())
    assert 30_000 < sum(len(pictures[photo].data) for photo in photos) <= 60_000
    assert pictures[photos[0]].size == (400, 300)


@pytest.mark.filterwarnings("error:constrained_layout")
@pytest.mark.parametrize("shape", [(1, 1), (1, 30_000)])
def test_extreme_shapes_can_be_drawn(classifier, shape):
    blank = classifier.explain(np.zeros(shape, np.uint8))
    assert "None of these" in rendered_text(draw(blank))
    assert "score" in rendered_text(draw(replace(blank, featureless=False)))


def test_the_terms_shown_add_up_to_the_score(classifier, demo):
    explanation = classifier.explain(demo.harbour)
    assert sum(score_terms(explanation).values()) == pytest.approx(explanation.score, abs=1e-5)


def test_boxes_are_drawn_where_the_parts_are(classifier, demo):
    explanation = classifier.explain(demo.harbour)
    drawn = [patch.get_bbox().extents for patch in draw(explanation).axes[0].patches]
    np.testing.assert_allclose(drawn, [part.box for part in explanation.parts])


def test_labels_stay_text_in_every_figure(odd, demo):
    model, photo = SceneClassifier.load(odd / "odd.model"), min((demo.scenes / "farm").iterdir())
    wrongly_labelled = model.evaluate([photo, demo.harbour], [LABELS["town"], LABELS["farm"]])
    for figure in (
        draw(model.parts_, parts=[model.parts_.labels.tolist().index(LABELS["farm"])]),
        draw(model.parts_, photo),
        draw(model.explain(photo)),
        draw(wrongly_labelled),
    ):
        assert LABELS["farm"] in rendered_text(figure)


def test_mistakes_and_best_classes_are_ranked(classifier, demo):
    photos = sorted((demo.scenes / "farm").iterdir())[:3] + sorted((demo.scenes / "town").iterdir())[:3]
    evaluation = classifier.evaluate(photos, ["farm"] * 3 + ["campsite"] * 2 + ["town"])
    assert rendered_text(draw(evaluation)).count("is campsite") >= 2
    assert list(best_classes(evaluation)) == ["farm", "town"]


def test_searches_and_their_evaluation_can_be_drawn(demo, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text(f"query,database\n{demo.motorcycle},{demo.collection / 'moon.png'}\n")
    with PlaceIndex(demo.index) as index:
        matches = index.search(demo.motorcycle, top=2)
        assert "1. collection/motorcycle_left.png" in rendered_text(draw(matches, demo.motorcycle))
        evaluation = evaluate(index, [demo.motorcycle], truth)
        text = rendered_text(draw(evaluation, index=index))
    assert f"Correct, at rank {evaluation.outcomes[0].ranks[0]}" in text
    with pytest.raises(InputError, match=r"draw\(matches, image\)"):
        draw(matches)


def test_what_cannot_be_drawn_is_refused(classifier):
    with pytest.raises(InputError, match="Cannot draw a str"):
        draw("model")
    with pytest.raises(InputError, match="Cannot draw those parts"):
        draw(classifier.parts_, parts=[len(classifier.parts_)])


def test_frame_times():
    assert [clock(seconds) for seconds in (0, 59.97, 3725.5)] == ["0:00.0", "1:00.0", "1:02:05.5"]
