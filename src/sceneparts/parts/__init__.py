"""Learning distinctive parts and finding them in photos (Blocks that Shout, section 2)."""
