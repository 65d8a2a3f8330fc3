"""Scene classification (Blocks that Shout, section 3)."""
