"""Comparing photos: a shortlist from compact summaries, then geometric verification."""
