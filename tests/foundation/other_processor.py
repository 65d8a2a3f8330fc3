"""Run by test_processors.py, under another target: the kernels that are written for each processor."""

import sys

import llvmlite.binding as llvm
import numpy as np
from numba.core.dispatcher import Dispatcher

from sceneparts.runtime import kernels
from sceneparts.runtime.vectors import LOOKUPS


def answers():
    from sceneparts.encoding.codebook import nearest_words
    from sceneparts.matching.code_blocks import code_blocks, nearest_blocks
    from sceneparts.matching.nearest_codes import mutual_matches
    from sceneparts.matching.shortlist.sketches import sketch_scores

    rng = np.random.default_rng(0)
    codes = rng.integers(-(2**63), 2**63, 400)
    tables, block = (
        rng.integers(58, 72, size=(2, 9, 2, 16), dtype="u1"),
        rng.integers(256, size=(3, 10, 64), dtype="u1"),
    )
    ours, theirs = mutual_matches(code_blocks(codes, np.arange(200), 1), np.r_[codes[191:], ~codes[:2]])
    return {
        "matches": np.r_[ours[:9], theirs[:9]],  # Ties, which only the others have, follow rounding.
        "blocks": nearest_blocks(rng.integers(16, size=(9, 16, 16), dtype="u1"), 3, 2, codes),
        "sketches": sketch_scores(tables, block),
        "words": nearest_words(rng.random((50, 8), np.float32), rng.random((21, 8), np.float32), 2),
    }


def for_apple():
    """The assembly for an M1 of every kernel that has run."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple := "arm64-apple-darwin").create_target_machine("apple-m1")
    modules = [module for name, module in sys.modules.items() if name.startswith("sceneparts.")]
    for kernel in {
        value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)
    }:
        for code in kernel.inspect_llvm().values():
            code = code.replace(LOOKUPS["ssse3"][0], LOOKUPS["neon"][0])
            module = llvm.parse_assembly(
                code.replace("llvm.x86.atomic", "counting")
            )  # Of Numba's references.
            module.triple, module.data_layout = triple, str(machine.target_data)
            yield machine.emit_assembly(module)


if __name__ == "__main__":
    if apple := sys.argv[2] == "apple":
        kernels.FEATURES.add("neon")  # Only its table lookup cannot run here, so SSSE3's has stood in.
    np.savez(sys.argv[1], **answers())
    print(*for_apple() if apple else ())
