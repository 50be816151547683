"""The import paths that release 0.1.0 gave for writing an annotation of your own."""
