"""The steps that the Markdown extension adds to the rendering of a page."""
