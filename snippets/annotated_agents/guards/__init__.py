"""The annotations that an action or a tool can have in any family. The guards fail closed."""
