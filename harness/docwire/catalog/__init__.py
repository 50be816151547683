"""From evidence to the status catalog, and to findings where the docs have drifted from it."""
