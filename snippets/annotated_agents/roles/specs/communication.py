"""`@Communication` and `@CommunicationStyle`: how the model is asked to speak."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.annotation import Site
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts


@dataclass(frozen=True, kw_only=True)
class CommunicationStyle(RoleAnnotation):
    """Sets the manner of the answers. It decorates a class, or goes in `Communication.style`."""

    places = Place.AGENT | Place.ROLE

    tone: str = ""
    """The tone to use, such as friendly or professional."""
    verbosity: str = ""
    """How much to say, such as concise or detailed."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Add to the system prompt."""
        tone = f"Keep your tone {self.tone}." if self.tone else ""
        verbosity = f"Keep your answers {self.verbosity}." if self.verbosity else ""
        parts.prompt.paragraphs.append((site.owner, f"{tone} {verbosity}".strip()))


@dataclass(frozen=True, kw_only=True)
class Communication(RoleAnnotation):
    """Sets the languages and the style of an agent or a role."""

    places = Place.AGENT | Place.ROLE

    languages: Sequence[str] = ()
    """The languages to answer in. The first is used for a question in any other."""
    style: CommunicationStyle | None = None
    """The manner of the answers."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Add to the system prompt."""
        if self.languages:
            first, *others = self.languages
            choice = f", or in {' or '.join(others)} if the user does" if others else ""
            parts.prompt.paragraphs.append((site.owner, f"Write in {first}{choice}."))
        if self.style:
            self.style.bind(site, parts)
