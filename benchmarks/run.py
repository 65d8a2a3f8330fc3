"""Rerun the measurements: python benchmarks/run.py [NAME[:SET,SET]...] [--data FOLDER] [--peer COMMAND]"""

import argparse
import json
import os
import shlex
import tempfile
from pathlib import Path

from kernels import kernels
from places_accuracy import ablation, accuracy, paper, same_kind, same_place
from places_scale import compression, memory, scale
from places_sets import Bench
from places_speed import jobs, speed
from places_views import partial_overlap, views
from scenes import classifier, paper_parts, selection, solver_memory

MEASUREMENTS = {
    function.__name__: function
    for function in (
        kernels,
        classifier,
        selection,
        paper_parts,
        solver_memory,
        accuracy,
        paper,
        ablation,
        partial_overlap,
        same_place,
        same_kind,
        views,
        speed,
        jobs,
        scale,
        memory,
        compression,
    )
}
"""Each takes a `Bench` and returns a dict that JSON can hold."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MEASUREMENTS), help=", ".join(MEASUREMENTS))
    parser.add_argument("--data", type=Path, default=os.environ.get("SCENEPARTS_DATA"), help="the photo sets")
    parser.add_argument("--work", type=Path, help="keep the indexes here for later runs")
    parser.add_argument("--peer", type=shlex.split, default=(), help="the command that runs peers.py")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give --data, or set SCENEPARTS_DATA")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data.resolve(), arguments.work or Path(scratch), tuple(arguments.peer))
        for argument in arguments.names:
            name, *choices = argument.split(":")
            results = MEASUREMENTS[name](bench, *(choice.split(",") for choice in choices))
            for row, values in results.items():
                print(name, row, json.dumps(values), sep="\t", flush=True)


if __name__ == "__main__":
    main()
