"""Rerun the measurements: python benchmarks/run.py [NAME[:SET,SET]...] [--data FOLDER] [--alone]"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from geometry import known_warps, night_points, night_warps, overlay_points, planes, poses, strangers
from interfaces import interfaces, web_memory
from kernel_speed import kernels
from large_photos import large_photos
from places_accuracy import ablation, accuracy, paper, same_kind, same_place
from places_angles import any_angle, drone_pairs, drone_reconstruction, quarter_turns
from places_groups import duplicates, grouping_cost, place_groups, stretches
from places_routes import locating, loop_closure, off_the_map, routes, shuffled_routes
from places_scale import compression, deep_scale, memory, million
from places_sets import PEER, Bench
from places_speed import following, jobs, speed
from places_trust import far_claims, matching_parts, more_evidence, overlay_claims, overlay_recall
from places_views import partial_overlap, views
from places_words import words, words_scale
from scenes import classifier, paper_parts, selection, solver_memory, without_bfloat16
from scenes_names import class_names, naming_speed
from scenes_scale import full_size, paper_slices, training_sizes
from scenes_trust import none_of_these, swapped_labels, withheld_classes
from serial_share import serial_share
from web_collection import web_collection

MEASUREMENTS = {
    function.__name__: function
    for function in (
        full_size,  # First, so that the peak of this process is its own.
        kernels,
        interfaces,
        web_collection,
        web_memory,
        classifier,
        without_bfloat16,
        none_of_these,
        withheld_classes,
        swapped_labels,
        class_names,
        naming_speed,
        selection,
        paper_parts,
        solver_memory,
        training_sizes,
        paper_slices,
        serial_share,
        accuracy,
        paper,
        ablation,
        partial_overlap,
        same_place,
        same_kind,
        overlay_claims,
        overlay_recall,
        far_claims,
        more_evidence,
        matching_parts,
        views,
        quarter_turns,
        any_angle,
        drone_pairs,
        drone_reconstruction,
        routes,
        shuffled_routes,
        off_the_map,
        loop_closure,
        locating,
        following,
        words,
        words_scale,
        place_groups,
        stretches,
        duplicates,
        grouping_cost,
        planes,
        poses,
        night_points,
        known_warps,
        night_warps,
        strangers,
        overlay_points,
        speed,
        jobs,
        million,
        deep_scale,
        memory,
        compression,
        large_photos,
    )
}
"""Each takes a `Bench` and returns a dict that JSON can hold."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MEASUREMENTS), help=", ".join(MEASUREMENTS))
    parser.add_argument("--data", type=Path, default=os.environ.get("SCENEPARTS_DATA"), help="the photo sets")
    parser.add_argument("--work", type=Path, help="keep the indexes here for later runs")
    parser.add_argument("--alone", action="store_true", help="do not time the peers of whole jobs")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give --data, or set SCENEPARTS_DATA")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            arguments.data.resolve(), arguments.work or Path(scratch), () if arguments.alone else PEER
        )
        for argument in arguments.names:
            name, *choices = argument.split(":")
            results = MEASUREMENTS[name](bench, *(choice.split(",") for choice in choices))
            for row, values in results.items():
                print(name, row, json.dumps(values), sep="\t", flush=True)


if __name__ == "__main__":
    main()
