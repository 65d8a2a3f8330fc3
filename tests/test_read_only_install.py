"""The package works where it can write neither beside itself nor in a home folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import sceneparts

SCRIPT = """
import numpy as np
import sceneparts.features
from sceneparts import PlaceIndex, SceneClassifier
print(sceneparts.__file__, sceneparts.features.hog(np.eye(32, dtype=np.float32)).shape)
"""


def test_kernels_compile_with_nowhere_to_keep_them(tmp_path):
    package = tmp_path / "sceneparts"
    shutil.copytree(Path(sceneparts.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in each folder's way stops root too, which permissions would not.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    home = str(package / "py.typed")
    assert Path(home).is_file()
    places = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": "", "PYTHONPATH": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=os.environ | places, capture_output=True, text=True
    )
    assert (result.stdout, result.stderr) == (f"{package / '__init__.py'} (4, 4, 31)\n", "")
