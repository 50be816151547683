"""Turn the observations of trials into evidence. Nothing here runs an example itself."""
