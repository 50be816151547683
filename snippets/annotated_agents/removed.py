"""The annotations that TnsAI has removed, and what to use here in their place."""

from collections.abc import Mapping
from typing import Any, NoReturn

_ROLES = "annotated_agents.roles"
_TABLE: list[tuple[str, list[str], str]] = [
    ("Param", ["tools.ToolParam", "roles.LLMParam"], "A parameter is known by its own name."),
    ("LLM", ["roles.RoleSpec.llm", "roles.AgentSpec.llm"], ""),
    ("RateLimited", ["roles.Resilience.rate_limit"], ""),
    (
        "OnConnect OnDisconnect OnMessage",
        ["roles.WebSocketChannel", "roles.EventHandler"],
        "A channel emits an event for each.",
    ),
    ("ChannelSpec", ["roles.ConsoleChannel", "roles.WebSocketChannel"], ""),
    (
        "FSMState FSMStates FSMTransition FSMTransitions",
        ["roles.StateMachine", "roles.Transition"],
        "",
    ),
    ("SystemPrompt", ["roles.RoleSpec.description", "models.LLMSpec.system_prompt"], ""),
    ("Pipeline PipelineStep", ["roles.Agent.as_step", "workflows.sequence"], ""),
    ("RequiresPairing", ["roles.Security"], ""),
    (
        "ContextCompaction SlashCommand WorkspaceSpec Property ConfigProperty Trigger Delegate "
        "Sanitize ContentFilter",
        [],
        "It never had an effect.",
    ),
]

REMOVED: Mapping[str, Mapping[str, Any]] = {
    f"{_ROLES}.{name}": {
        "use": [f"annotated_agents.{each}" for each in use],
        "since": "TnsAI 0.14" if name == "Param" else "TnsAI 0.11",
        "note": note,
    }
    for names, use, note in _TABLE
    for name in names.split()
}


def refuse_removed(name: str) -> NoReturn:
    """Say what has replaced a name. `from … import` would drop the words of an AttributeError."""
    if (entry := REMOVED.get(f"{_ROLES}.{name}")) is None:
        raise AttributeError(f"module {_ROLES!r} has no attribute {name!r}")
    use = f"Use {' or '.join(entry['use'])}." if entry["use"] else "Nothing replaces it."
    raise ImportError(f"`{name}` was removed in {entry['since']}. {use} {entry['note']}".strip())
