"""Ranking every photo by a compact summary of it. Each ranker is one kind of summary."""
