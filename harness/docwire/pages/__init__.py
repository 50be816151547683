"""Turn a page's text into contracts. This package runs no code and writes no file."""
