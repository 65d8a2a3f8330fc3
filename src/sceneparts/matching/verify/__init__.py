"""Whether two photos' local codes match in a consistent arrangement."""
