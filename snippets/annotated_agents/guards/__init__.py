"""Guards on who may call, with what, and what may come back. They all fail closed."""
