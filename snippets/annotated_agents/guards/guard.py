"""The base class of the annotations that a direct call must not get round."""

from dataclasses import dataclass

from annotated_agents.pipeline.annotation import ActionAnnotation


@dataclass(frozen=True)
class Guard(ActionAnnotation):
    """An annotation that can refuse a call, or must see every one. It wraps what it marks."""

    @property
    def is_guard(self) -> bool:
        """It is one."""
        return True
