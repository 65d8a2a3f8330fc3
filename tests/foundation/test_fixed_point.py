"""Products in 16-bit integers, here and as other processors compute them."""

import os
import subprocess
import sys

import numpy as np
import pytest

from sceneparts.runtime import kernels


def check_products():
    from sceneparts.runtime.fixed_point import multiply_pairs, pair_rows, paired_columns
    from sceneparts.runtime.simd import LANES, ROWS

    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(2 * ROWS, 2 * LANES)) * 10 ** rng.uniform(-6, 6, (2 * ROWS, 1))).astype(
        np.float32
    )
    rows[0], rows[1], rows[2] = 0, -3, -np.eye(2 * LANES)[5]
    columns = np.vstack([rows, rng.normal(size=(LANES - 2 * ROWS, 2 * LANES))]).T
    pairs, steps = np.empty((2 * ROWS, LANES), np.int32), np.empty(2 * ROWS, np.float32)
    pair_rows(rows, pairs, steps)
    found = np.empty((2 * ROWS, LANES), np.float32)
    multiply_pairs(pairs, steps, *paired_columns(*np.split(columns, 2)), 0, found, (0, 1))
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(columns, axis=0))
    assert (abs(found - rows @ columns) <= 2e-4 * lengths).all()
    return multiply_pairs


def test_products_keep_four_digits_at_any_scale():
    check_products()


@pytest.mark.skipif("avx2" not in kernels.FEATURES, reason="the other targets run on this one")
@pytest.mark.parametrize(
    ("features", "instruction"), [("+avx2,+fma", "vpmaddwd"), ("+ssse3", "pmaddwd"), ("+sse2", "smlal")]
)
def test_other_processors_get_them_from_their_own_instructions(tmp_path, features, instruction):
    target = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, __file__, instruction]
    assert instruction in subprocess.check_output(command, env=os.environ | target, text=True)


if __name__ == "__main__":
    from other_processor import for_apple

    kernel = check_products()
    print(*for_apple() if sys.argv[1] == "smlal" else kernel.inspect_asm().values())
