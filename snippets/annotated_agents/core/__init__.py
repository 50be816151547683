"""The code that the rest of the package builds on. It imports nothing from the other folders."""
