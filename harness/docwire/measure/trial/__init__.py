"""Run one example with an option knocked out, and observe what it does."""
