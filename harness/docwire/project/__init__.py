"""Read a project's settings and its site's configuration, and find its pages."""
