"""The spellings of the `contract` tag: in a fence's info string, or in a comment above it."""

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache

from docwire.pages import myst

TAG = "contract"
RENDERER_OPTIONS = ("title", "title_mode", "hl_lines", "linenums")

Attribute = tuple[str, str | None]

_ATTRIBUTE = re.compile(r"""([^\s={}]+)(?:=(?:"([^"]*)"|'([^']*)'|([^\s}]*)))?""")
_BRACED = re.compile(r"(?:\.?[\w#.+-]+[ \t]+)?\{.*\}")
_PLAIN = re.compile(rf"""[\w#.+-]*(?:[ \t]+(?:{"|".join(RENDERER_OPTIONS)})=("[^"]*"|'[^']*'))*""")
_COMMENT = re.compile(r"(?:([\w+#]++)-)?(\w++)\s*+(:?)(.*)")
_ORDINARY_WORDS = ("contact", "contacts", "contrast", "contracted", "contractor")
_OPTION_NAMES = (
    *("id", "group", "raises", "match", "skip", "xfail", "requires", "fixtures", "timeout"),
    *("hidden", "measure", *RENDERER_OPTIONS),
)
_PATH = re.compile(r"""\s*(?:"([^"]+)"|([^\s="]+)(?=\s|$))""")
_OPENING = re.compile(r"(?<![`~])(`{3,}+|~{3,}+)([^`]*+)$")


@dataclass(frozen=True, slots=True)
class Info:
    """A fence's info string."""

    language: str
    tagged: bool
    classes: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    misspelt_tag: str
    """A word that was probably meant as the tag."""
    needs_superfences: bool
    needs_extension: bool
    """SuperFences alone would print this fence as text, or without highlighting."""


@dataclass(frozen=True, slots=True)
class TagComment:
    """`<!-- contract … -->`, or something close enough to be a misspelling of it."""

    word: str
    language: str
    mirror: str | None
    attributes: tuple[Attribute, ...]

    @property
    def is_misspelt(self) -> bool:
        """Whether the word only resembles the tag."""
        return self.word.lower() != TAG


@lru_cache(maxsize=512)
def parse_info(text: str) -> Info:
    """Read an info string, however it places its braces."""
    if (directive_language := myst.code_language(text)) is not None:
        # Read what follows the directive's name as an ordinary info string.
        after = text.partition("}")[2].split(maxsplit=1)
        rest = after if after and TAG in after[0] else after[1:]
        info = parse_info(" ".join([directive_language or "text", *rest]))
        return replace(info, needs_extension=True)
    attributes = list(_attributes(text))
    language, tagged, tag_leads = "", False, False
    if attributes and attributes[0][1] is None and not text.startswith("{"):
        language = attributes.pop(0)[0].removeprefix(".")
    classes, others = [], []
    for key, value in attributes:
        if value is None and key.removeprefix(".").lower() == TAG:
            tagged, tag_leads = True, not language
        elif value is None and key.startswith("."):
            if language:
                classes.append(key[1:])
            language = language or key[1:]
        else:
            others.append((key, value))
    words = (language, *classes, *(key for key, _ in others))
    misspelt = next(
        (
            word
            for word in words
            if any(map(resembles_tag, re.split(r"[,:;]|-(?=\w+$)", word)[-2:]))
        ),
        "",
    )
    braced = bool(_BRACED.fullmatch(text))
    return Info(
        language=language,
        tagged=tagged,
        classes=tuple(classes),
        attributes=tuple(others),
        misspelt_tag="" if tagged or misspelt.lower().startswith(f"{TAG}-") else misspelt,
        needs_superfences=bool(attributes),
        needs_extension=bool(tag_leads and language) or not (braced or _PLAIN.fullmatch(text)),
    )


def parse_comment(text: str) -> TagComment | None:
    """Read a comment, or return None if it has nothing to do with the tag."""
    inside, ending, _ = text.removeprefix("<!--").partition("-->")
    if not (text.startswith("<!--") and ending):
        return None
    inside = inside.strip("-").strip()
    if inside.startswith(("{", ".")):  # The spelling that belongs on the fence.
        info = parse_info(f"{{{inside.strip('{}').removeprefix(':')}}}")
        word = TAG if info.tagged else info.misspelt_tag
        return TagComment(word, info.language, None, info.attributes) if word else None
    found = _COMMENT.match(inside)
    if not found or not resembles_tag(found[2]) or found[2].lower() in _ORDINARY_WORDS:
        return None
    language, word, colon, rest = found.groups()
    mirror = None
    if colon and (path := _PATH.match(rest)):
        mirror, rest = path[1] or path[2], rest[path.end() :]
    elif colon and not rest.strip():
        mirror = ""
    tag = TagComment(word, language or "", mirror, _attributes(rest))
    return None if _is_sentence(tag) else tag


def _is_sentence(tag: TagComment) -> bool:
    """Whether a comment is prose that happens to begin with the tag, or with a word like it."""
    words = [key for key, value in tag.attributes if value is None]
    if not words or len(words) < len(tag.attributes) or re.search(r"[./]\w", tag.mirror or ""):
        return False
    if get_close_matches(words[0].lower(), _OPTION_NAMES, cutoff=0.8):
        return False
    # After the exact tag, one unknown word is more likely a wrong option.
    return len(words) > 1 or tag.is_misspelt or bool(tag.language or tag.mirror)


def tagged_marker(text: str) -> re.Match[str] | None:
    """Find the opening of a tagged fence anywhere in a line."""
    if TAG not in text.lower():
        return None
    opening = _OPENING.search(text)
    return opening if opening and parse_info(opening[2].strip()).tagged else None


@lru_cache(maxsize=512)
def resembles_tag(word: str) -> bool:
    """Whether a word is the tag, or a likely typing error for it."""
    word = word.lower()
    is_candidate = abs(len(word) - len(TAG)) <= 2 and word != "contrast"
    return is_candidate and SequenceMatcher(None, word, TAG).ratio() >= 0.85


def _attributes(text: str) -> tuple[Attribute, ...]:
    attributes = []
    for found in _ATTRIBUTE.finditer(text):
        key, *values = found.groups()
        value = next((value for value in values if value is not None), None)
        attributes.append(("id", key[1:]) if key[0] == "#" and value is None else (key, value))
    return tuple(attributes)
