"""MyST's directives, which are fences whose info string begins with a name in braces."""

import re
from collections.abc import Sequence

from docwire.pages.lines import Line

CODE_DIRECTIVES = {
    "code": "",
    "code-block": "",
    "code-cell": "python",
    "sourcecode": "",
    "doctest": "pycon",
    "testcode": "python",
    "python": "python",  # Quarto's and R Markdown's spelling.
}
"""The directives that hold code, with the language that each has unless its argument names one."""

_DIRECTIVE = re.compile(r"\{([a-z][\w:-]*)\}[ \t]*(\S*)")
_OPTION = re.compile(r":[\w-]+:(?:\s|$)")


def directive_name(info: str) -> str:
    """Return the name of the directive that an info string opens, or "" for an ordinary fence."""
    found = _DIRECTIVE.match(info)
    return found[1] if found and found[1] != "contract" else ""


def code_language(info: str) -> str | None:
    """Return the language of a directive that holds code, or None for any other fence."""
    found = _DIRECTIVE.match(info)
    if not found or found[1] not in CODE_DIRECTIVES:
        return None
    argument = found[2] if "code" in found[1] and found[1] != "testcode" else ""
    return re.sub(r"^ipython3?$", "python", argument) or CODE_DIRECTIVES[found[1]]


def without_options(body: Sequence[Line]) -> Sequence[Line]:
    """Drop a directive's options: leading `:name: value` lines, or YAML between two `---`."""
    texts = [line.text.strip() for line in body]
    if texts[:1] == ["---"] and "---" in texts[1:]:
        return body[texts.index("---", 1) + 1 :]
    return body[next((n for n, text in enumerate(texts) if not _OPTION.match(text)), len(body)) :]
