"""What all three families stand on. Nothing here imports from the rest of the package."""
