"""Compiled kernels are never reused with other code or on another processor."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import sceneparts

PROBE = """
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import LANES

@kernel
def lanes():
    return LANES
"""


def test_a_kernel_follows_the_constants_of_other_files_and_processors(tmp_path):
    package = tmp_path / "sceneparts"
    shutil.copytree(Path(sceneparts.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "probe.py").write_text(PROBE)
    shared = {"PYTHONPATH": str(tmp_path), "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": ""}

    def lanes(features):
        script, target = (
            "from sceneparts.probe import lanes; print(lanes())",
            {"NUMBA_CPU_FEATURES": features},
        )
        return int(subprocess.check_output([sys.executable, "-c", script], env=os.environ | shared | target))

    assert [lanes("+avx512f"), lanes("+avx2")] == [32, 16]
    before = set(package.glob("__pycache__/probe*.nbc"))
    simd = package / "runtime" / "simd.py"
    simd.write_text(simd.read_text().replace("else 16", "else 8"))
    assert lanes("+avx2") == 8
    assert len(before) == 2
    assert not any(path.exists() for path in before)
