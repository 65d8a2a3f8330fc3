"""Search that uses the order of capture: following a camera, aligning two traversals, and loops."""
