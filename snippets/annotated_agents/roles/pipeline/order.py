"""An earlier import path of `annotated_agents.pipeline.order`."""

from annotated_agents.pipeline.order import Stage

__all__ = ["Stage"]
