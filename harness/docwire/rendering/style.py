"""Put the style sheet into each page that has a mark or a stacked table."""

from importlib.resources import files

from markdown.postprocessors import Postprocessor


class StyleWriter(Postprocessor):
    """Writes the style into the page, because an extension cannot add a file to the site."""

    def run(self, text: str) -> str:
        """Return the HTML, with the style at its end if it is needed."""
        if '<p class="contract-mark">' not in text and "<table data-stacked" not in text:
            return text
        style = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
        return f"{text}\n<style>{style}</style>"
