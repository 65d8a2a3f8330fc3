"""Report when a moving camera returns to a place: python examples/loop_closure.py VIDEO"""

import sys
import tempfile
import time
from pathlib import Path

from sceneparts import PlaceIndex
from sceneparts.images.video import frames

FPS = 2
RECENT = 10 * FPS  # The last ten seconds look like the present anyway.

with tempfile.TemporaryDirectory() as folder, PlaceIndex(Path(folder, "route.index")) as index:
    start = time.perf_counter()
    for frame in frames(Path(sys.argv[1]), FPS):
        pixels, key = frame.source, f"{frame.time:.1f} s"  # Any RGB array will do, such as a camera's.
        for match in index.search(pixels, top=1, skip_recent=RECENT, same_place=True):
            print(f"{key} is back at {match.image}")
        index.add([pixels], keys=[key])
    print(f"{len(index) / (time.perf_counter() - start):.1f} frames a second", file=sys.stderr)
