"""Where and how work runs: the parallel map, what is kept between stages, and compiled kernels."""
