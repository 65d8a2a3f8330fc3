"""From labelled photos to a model (sections 2 and 3)."""
