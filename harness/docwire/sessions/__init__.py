"""Start pytest on behalf of the command, and bring back what its workers found."""
