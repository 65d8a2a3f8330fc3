"""Report when a moving camera returns to a place: python examples/loop_closure.py VIDEO_OR_CAMERA

Give a video file, a stream's address, or a camera's number such as 0. Ctrl+C stops it.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sceneparts import PlaceIndex

FPS = 2
GAP = 10 * FPS  # A loop takes over ten seconds.


def frames(source: str) -> Iterator[tuple[float, np.ndarray]]:
    """Seconds and RGB pixels. The frames between are grabbed too, or a camera's would queue up."""
    camera, start, due = cv2.VideoCapture(int(source) if source.isdigit() else source), time.monotonic(), 0.0
    if not camera.isOpened():
        sys.exit(f"Cannot open {source}.")
    recorded = Path(source).is_file()
    while camera.grab():
        now = camera.get(cv2.CAP_PROP_POS_MSEC) / 1000 if recorded else time.monotonic() - start
        if now >= due:
            due = (int(now * FPS) + 1) / FPS
            yield now, cv2.cvtColor(camera.retrieve()[1], cv2.COLOR_BGR2RGB)


with tempfile.TemporaryDirectory() as folder, PlaceIndex(Path(folder, "route.index")) as index:
    follower = index.follow(add=True, gap=GAP)
    for seconds, pixels in frames(sys.argv[1]):
        for match in follower.step(pixels, top=1, same_place=True, key=f"{seconds:.1f} s"):
            print(f"{seconds:.1f} s is back at {match.image}")
