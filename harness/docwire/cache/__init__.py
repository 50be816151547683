"""Keep what a run has answered and what that depends on, for `check --changed`."""
