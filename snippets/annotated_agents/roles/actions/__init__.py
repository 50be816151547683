"""What performs an action, fills its parameters and shapes its result."""
