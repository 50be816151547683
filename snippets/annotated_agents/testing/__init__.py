"""Stand-ins for models, servers and time, so that a test needs no key, network or wait."""

from annotated_agents.testing.clock import FakeClock
from annotated_agents.testing.embedder import TopicEmbedder
from annotated_agents.testing.model_server import ModelServer
from annotated_agents.testing.scripted import ScriptedLLM, call
from annotated_agents.testing.web_server import Response, WebServer

__all__ = [
    "FakeClock",
    "ModelServer",
    "Response",
    "ScriptedLLM",
    "TopicEmbedder",
    "WebServer",
    "call",
]
