"""Place search: indexing unlabelled photos, and finding the same place again."""
