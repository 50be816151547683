"""The process that imports the library in a copy of the project, and forks for each trial."""
