"""Rerun the measurements: python benchmarks/run.py [NAME[:CHOICE,CHOICE]...] [--peer COMMAND]"""

import kernels
import places
import scenes

MEASUREMENTS = {
    function.__name__: function
    for function in (
        kernels.kernels,
        scenes.classifier,
        scenes.paper_parts,
        scenes.selection,
        scenes.solver_memory,
    )
}

if __name__ == "__main__":
    places.MEASUREMENTS.update(MEASUREMENTS)
    places.main()
