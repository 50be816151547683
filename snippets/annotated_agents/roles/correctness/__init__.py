"""A role's state, the conditions on it, and goals."""
