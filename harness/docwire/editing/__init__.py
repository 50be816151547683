"""From findings to edits, and the only code that writes to a project's files."""
