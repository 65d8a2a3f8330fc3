from unittest.mock import ANY

import pytest
from drawn_places import album, revisit, save, view

from sceneparts.errors import InputError, ScenepartsWarning
from sceneparts.retrieve.evaluation import PlaceEvaluation, QueryOutcome, evaluate


def test_measures_follow_their_definitions(town, tmp_path):
    right, wrong, _ = album(tmp_path / "queries", [0, 1, 50], revisit)
    third, sixth = (town.search(wrong, top=6)[rank - 1].image for rank in (3, 6))
    truth = tmp_path / "truth.csv"
    truth.write_text(f"query,database\nqueries/0.jpg,0.jpg\n{wrong},{third}\n{wrong},{sixth}\n")
    evaluation = evaluate(town, right.parent, truth)
    assert [outcome.ranks for outcome in evaluation.outcomes] == [[1], [3, 6], []]
    assert evaluation.document() == {
        "recall_at_1": 0.5,
        "recall_at_5": 1,
        "recall_at_10": 1,
        "recall_at_20": 1,
        "mean_ap": pytest.approx((1 + (1 / 3 + 2 / 6) / 2) / 2),
        "anr": pytest.approx((1 + 3) / 2 / 12),
        "queries": 2,
        "queries_without_match": 1,
        "queries_skipped": 0,
        "same_place_precision": 0.5,
        "same_place_recall": 0.5,
        "same_place_false_rate": 0,
        "recall_at_full_precision": ANY,
        "calibration_error": ANY,
        "precision_recall": ANY,
        "truth": "pairs",
    }


def test_claims_are_measured_at_every_confidence():
    firsts = [([1], 0.95), ([1], 0.85), ([2], 0.85), ([], 0.35), ([1], 0.15)]
    outcomes = [QueryOutcome(None, ranks, ranks, 9, 1, sure > 0.9, sure) for ranks, sure in firsts]
    document = PlaceEvaluation(outcomes, "pairs", 0).document()
    curve = [tuple(point.values()) for point in document["precision_recall"]]
    assert curve == [(0.95, 1, 1 / 4), (0.85, 2 / 3, 2 / 4), (0.35, 2 / 4, 2 / 4), (0.15, 3 / 5, 3 / 4)]
    assert document["recall_at_full_precision"] == 1 / 4
    assert document["calibration_error"] == pytest.approx((0.05 + 0.7 + 0.35 + 0.85) / 5)


def test_names_that_match_nothing_are_reported_and_not_scored(town, tmp_path):
    album(tmp_path / "queries", [0, 1], revisit)
    (truth := tmp_path / "truth.csv").write_text(
        "Database;Query\n0.jpg;0.jpg\nlost.jpg;1.jpg\n2.jpg;typo.jpg"
    )
    with pytest.warns(ScenepartsWarning) as warnings:
        document = evaluate(town, tmp_path / "queries", truth).document()
    assert ["typo.jpg" in str(warnings[0].message), "lost.jpg" in str(warnings[1].message)] == [True, True]
    assert (document["recall_at_1"], document["queries"], document["queries_without_match"]) == (1, 1, 1)


def test_folders_are_places_and_a_query_never_finds_itself(index, tmp_path):
    for place in range(3):
        save(view(place), tmp_path / "places" / f"place {place}" / "a.jpg")
    for place in range(2):
        save(revisit(place), tmp_path / "places" / f"place {place}" / "b.jpg")
    index.sync(tmp_path / "places")
    document = evaluate(index, tmp_path / "places").document()
    assert (document["truth"], document["queries"], document["queries_without_match"]) == ("folders", 4, 1)
    assert (document["recall_at_1"], document["anr"]) == (1, 1 / 4)


def test_positions_with_a_radius(town, tmp_path):
    album(tmp_path / "queries", [0, 1, 2], revisit)
    rows = [f"photos/{place}.jpg,51,{place / 1000}" for place in range(12)]
    rows += ["queries/0.jpg,51.0001,0", "queries/1.jpg,51.0003,0.001"]
    (table := tmp_path / "positions.csv").write_text("\n".join(["file,latitude,longitude", *rows]))
    for radius, counts in ((None, [1, 1, 1]), (40, [2, 0, 1])):
        with pytest.warns(ScenepartsWarning, match="2.jpg has no position"):
            document = evaluate(town, tmp_path / "queries", positions=table, radius=radius).document()
        assert [document[key] for key in ("queries", "queries_without_match", "queries_skipped")] == counts


def test_no_truth_is_refused(town, tmp_path):
    with pytest.raises(InputError, match="no ground truth"):
        evaluate(town, album(tmp_path / "queries", [0]))
