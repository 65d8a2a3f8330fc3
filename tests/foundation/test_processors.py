"""Kernels take other paths on other processors. Each must compile, and agree with this machine's."""

import os
import subprocess
import sys

import numpy as np
import other_processor
import pytest

from sceneparts.runtime.kernels import FEATURES

pytestmark = pytest.mark.skipif("avx2" not in FEATURES, reason="the other targets run on this one")


def compiled_for(name, features, folder):
    target = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, other_processor.__file__, folder / "answers.npz", name]
    printed = subprocess.check_output(command, env=os.environ | target, text=True)
    with np.load(folder / "answers.npz") as found:
        for kernel, expected in other_processor.answers().items():
            np.testing.assert_allclose(found[kernel], expected, atol=1e-4, err_msg=kernel)
    return printed


def test_avx2_alone_gives_the_same_answers(tmp_path):
    compiled_for("avx2", "+avx2,+fma,+popcnt", tmp_path)


def test_the_path_for_neon_gives_them_too_and_compiles_for_apple_processors(tmp_path):
    assembly = compiled_for("apple", "+ssse3", tmp_path)
    assert all(instruction in assembly for instruction in ("tbl.16b", "cnt.16b", "fmla.4s"))
    assert "llvm." not in assembly  # An intrinsic that the target lacks is left as a call.
