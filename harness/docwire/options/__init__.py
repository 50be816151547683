"""Import a library, and list its classes and functions (symbols) and their options (members)."""
