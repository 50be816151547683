"""Examples that are not run. Each run ends by counting them, so that none is lost in silence."""

import re
from collections.abc import Iterable, Iterator

from docwire.pages.blocks import Block, Fence, Literal, Prose
from docwire.pages.model import PassedOver
from docwire.pages.myst import directive_name

_MOST_KINDS = 12
_LOOK_RUNNABLE = re.compile(
    r"console|shell|shell-?session|sh-session|bash-session|zsh|doctest|pycon3|py3|ipython3?|"
    r"python-(?:repl|console)"
)
_DIRECTIVES_WITH_CODE = re.compile(
    r"literalinclude|include|eval-rst|test(?:setup|cleanup|output)|ipython|jupyter-execute"
)
_OTHER_INCLUDE = re.compile(r"\{!.+!\}$|\{%-?\s*include|-+8<-+\s+[\"']")
_OPENING = re.compile(r"(?i)(?:`{3,}+|~{3,}+)[ {.]*+py")
_SKIP = re.compile(r"#\s*doctest:[^#]*\+SKIP")


def untagged_fence(fence: Fence, language: str, *, has_runner: bool) -> Iterator[PassedOver]:
    """Count a fence that is no contract, if a reader would take it for an example."""
    where = fence.lines[0].where
    directive = directive_name(fence.info)
    if _DIRECTIVES_WITH_CODE.fullmatch(directive):
        yield PassedOver(where, f"`{{{directive}}}` directive", "not supported")
    elif has_runner:
        has_code = any(line.text.strip()[:1] not in ("", "#") for line in fence.body)
        reason = "not tagged" if has_code or fence.file else "no code"
        yield PassedOver(where, f"`{language}` block", reason)
    elif _LOOK_RUNNABLE.fullmatch(language):
        yield PassedOver(where, f"`{language}` block", "not tagged, and no runner")
    elif not language and fence.body and fence.body[0].text.startswith(">>> "):
        yield PassedOver(where, "doctest", "no language")


def skipped_examples(fence: Fence) -> Iterator[PassedOver]:
    """Count the examples that a doctest contract skips."""
    for line in fence.body:
        if "+SKIP" in line.text and _SKIP.search(line.text):
            yield PassedOver(line.where, "doctest example", "marked +SKIP")


def outside_fences(block: Block) -> Iterator[PassedOver]:
    """Count code in prose or in an indented block, and includes that were not expanded."""
    if not isinstance(block, Prose | Literal):
        return
    has_session = False
    for line in block.lines:
        text = line.text.strip()
        if text.startswith(">>> ") and not has_session:
            has_session = True
            yield PassedOver(line.where, "doctest", "not in a fence")
        elif _OPENING.match(text):
            yield PassedOver(line.where, "Python fence", "indented so far that it is plain text")
        elif _OTHER_INCLUDE.match(text):
            yield PassedOver(line.where, "include", "not expanded")


def passed_over_line(blocks: Iterable[PassedOver], omissions: Iterable[str] = ()) -> str:
    """Return one line that counts each kind and gives its first place, or "" if there is none."""
    kinds: dict[tuple[str, str], list[PassedOver]] = {}
    for each in dict.fromkeys(blocks):
        kinds.setdefault((each.noun, each.reason), []).append(each)
    parts = []
    for (noun, reason), same in list(kinds.items())[:_MOST_KINDS]:
        if len(same) == 1:
            parts.append(f"1 {noun} ({reason}; at {same[0].where})")
        else:
            parts.append(f"{len(same)} {noun}s ({reason}; the first at {same[0].where})")
    if others := sum(map(len, list(kinds.values())[_MOST_KINDS:])):
        parts.append(f"{others} more for other reasons")
    parts += omissions
    return f"Passed over: {', '.join(parts)}." if parts else ""
