"""Record what a run depends on, and tell later whether any of those inputs has changed."""
