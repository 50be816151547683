"""Note what a run depends on, and tell later whether any of that has changed."""
