"""The index's file."""
