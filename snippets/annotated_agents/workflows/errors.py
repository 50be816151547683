"""The errors of a workflow's run."""

from annotated_agents.core.errors import AgentError


class AgentInvocationError(AgentError):
    """An agent failed. Its own error is the `__cause__`."""

    def __init__(self, agent: str, problem: str) -> None:
        super().__init__(f"`{agent}` {problem}")
        self.agent = agent


class MissingArgumentError(AgentInvocationError):
    """The scope lacks one of an agent's arguments."""
