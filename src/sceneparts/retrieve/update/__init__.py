"""Making an index follow its collection."""
