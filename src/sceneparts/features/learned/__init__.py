"""Features from a trained network."""
