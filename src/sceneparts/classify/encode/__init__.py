"""From a photo to the vectors that the SVMs see (sections 3.1 and 3.2)."""
