"""Two-view geometry: point matches between two photos, and what they say of the cameras."""
