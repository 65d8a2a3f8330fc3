"""Finding the salient parts of one photo (Salient Part Discovery, sections 2.1 to 2.3)."""
