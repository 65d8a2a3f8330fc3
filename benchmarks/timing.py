"""Clocks and memory gauges that the measurements share."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from unittest import mock

import numpy as np

SCENEPARTS = [sys.executable, "-m", "sceneparts"]
# A small parent, because a child's peak starts from its parent's. Linux gives it in kilobytes.
USAGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
"""


def seconds(function, *arguments, **options) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def milliseconds(timings) -> dict:
    return {
        "mean_ms": round(1000 * np.mean(timings), 1),
        "median_ms": round(1000 * np.median(timings), 1),
        "p95_ms": round(1000 * np.percentile(timings, 95), 1),
    }


def output(*line) -> str:
    return subprocess.run(list(map(str, line)), check=True, capture_output=True, text=True).stdout


def command(*arguments) -> str:
    return output(*SCENEPARTS, *arguments)


def document(*arguments) -> dict:
    return json.loads(command(*arguments, "--format", "json"))


def measured(*line) -> tuple[str, dict]:
    """What a program prints, and what it takes: seconds, seconds of a processor, and peak megabytes."""
    start = time.perf_counter()
    printed, _, used = output(sys.executable, "-c", USAGE, *line).rstrip().rpartition("\n")
    elapsed, (kilobytes, busy) = time.perf_counter() - start, map(float, used.split())
    return printed, {"s": round(elapsed, 2), "core_s": round(busy, 2), "peak_mb": int(kilobytes) // 1024}


def usage(*arguments) -> dict:
    return measured(*SCENEPARTS, *arguments)[1]


def peak_megabytes() -> int:
    """Of this process since it began, so run such a measurement first or alone."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


@contextmanager
def empty_cache():
    """Yields the cache's folder, which also serves for scratch files."""
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, SCENEPARTS_CACHE=scratch):
        yield scratch
