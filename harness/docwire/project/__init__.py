"""What a project tells us: its settings, its MkDocs site and which files are pages."""
