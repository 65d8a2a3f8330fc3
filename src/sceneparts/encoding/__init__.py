"""Turning a set of local descriptors into one vector for each region of a photo."""
