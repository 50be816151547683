"""The sources that an agent draws on, and how they are searched."""
