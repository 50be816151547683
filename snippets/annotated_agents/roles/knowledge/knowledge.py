"""`Knowledge`."""

from dataclasses import dataclass

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.roles.pipeline.assembly import Assembly


@dataclass(frozen=True, kw_only=True)
class Knowledge(Annotation):
    """A source of knowledge."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add to the agent. `site` is the class whose annotation holds this one."""
        raise site.error(self, "is not supported")
