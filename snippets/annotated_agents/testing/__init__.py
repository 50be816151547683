"""Stand-ins for a model and for time, so that a test needs no key, network or wait."""

from annotated_agents.testing.clock import FakeClock
from annotated_agents.testing.scripted import ScriptedLLM, call

__all__ = ["FakeClock", "ScriptedLLM", "call"]
