"""Work out edits and apply them. No other package writes to a project's files."""
