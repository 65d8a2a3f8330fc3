"""Both jobs from start to end, with nothing to download."""
