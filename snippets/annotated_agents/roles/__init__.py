"""Agents made of roles, after the annotations of TnsAI."""

from typing import TYPE_CHECKING

from annotated_agents.core.errors import UnavailableError
from annotated_agents.core.retry import Retry
from annotated_agents.guards.approval import ApprovalRequired, ApprovalRequiredError
from annotated_agents.guards.approvals import Approval, Approvals
from annotated_agents.guards.audit_log import AuditLog
from annotated_agents.guards.circuit_breaker import CircuitBreaker
from annotated_agents.guards.fallback import Fallback
from annotated_agents.guards.guardrails import (
    FailureAction,
    GuardrailError,
    InputGuardrail,
    OutputGuardrail,
)
from annotated_agents.guards.idempotent import Idempotent
from annotated_agents.guards.rate_limit import RateLimit
from annotated_agents.guards.resilience import Resilience
from annotated_agents.guards.sandbox import Sandbox, SandboxError
from annotated_agents.guards.security import Security
from annotated_agents.guards.telemetry import Metered, Traced
from annotated_agents.models import LLMSpec, Provider
from annotated_agents.pipeline.origin import Caller
from annotated_agents.removed import refuse_removed
from annotated_agents.retrieval import Grounding, Providers
from annotated_agents.retrieval.strategies import Strategy
from annotated_agents.roles.accountability.authority import AuthorityScope
from annotated_agents.roles.accountability.did import DIDSpec, Identity
from annotated_agents.roles.accountability.liability import LiabilityRecord
from annotated_agents.roles.accountability.principal import (
    AgentDescriptor,
    LocalIdentityProvider,
    Principal,
)
from annotated_agents.roles.actions.llm_param import LLMParam, LLMParams
from annotated_agents.roles.actions.mcp_tool import MCPTool
from annotated_agents.roles.actions.output_format import OutputFormatSpec
from annotated_agents.roles.actions.web_service import HttpMethod, WebService
from annotated_agents.roles.agent import Agent
from annotated_agents.roles.binding.role import Role
from annotated_agents.roles.channels.channel import Channel, Connection, Reply
from annotated_agents.roles.channels.console import ConsoleChannel
from annotated_agents.roles.channels.websocket import WebSocketChannel
from annotated_agents.roles.chat import Answer
from annotated_agents.roles.coordination.consensus import Consensus
from annotated_agents.roles.coordination.coordination import Coordination
from annotated_agents.roles.coordination.groups import Directory, GroupMember
from annotated_agents.roles.coordination.negotiation import Negotiation
from annotated_agents.roles.correctness.conditions import ContractError
from annotated_agents.roles.correctness.contract import Contract
from annotated_agents.roles.correctness.evaluation import (
    EvalMetric,
    QualityGate,
    QualityGateError,
)
from annotated_agents.roles.correctness.goal import Goal, GoalError
from annotated_agents.roles.correctness.norms import Norm, NormError, Norms, NormType
from annotated_agents.roles.correctness.state import InvariantCheck, State
from annotated_agents.roles.correctness.state_machine import StateError, StateMachine, Transition
from annotated_agents.roles.knowledge.base import KnowledgeBase
from annotated_agents.roles.knowledge.diagnostics import diagnose_knowledge
from annotated_agents.roles.knowledge.knowledge import Knowledge, KnowledgeType, KnowledgeUse
from annotated_agents.roles.knowledge.search import Search, SearchError, SearchFailure
from annotated_agents.roles.lifecycle.events import Event, EventEmitter, EventHandler
from annotated_agents.roles.lifecycle.hooks import AgentState, Lifecycle
from annotated_agents.roles.memory.memory import Memory, MemorySpec, VectorMemory
from annotated_agents.roles.memory.reading import Conversation
from annotated_agents.roles.specs.action_spec import ActionResult, ActionSpec, ActionType
from annotated_agents.roles.specs.agent_spec import AgentSpec
from annotated_agents.roles.specs.communication import Communication, CommunicationStyle
from annotated_agents.roles.specs.role_spec import RoleSpec
from annotated_agents.roles.streaming import StreamEvent
from annotated_agents.tools import BuiltInTool, Tool, ToolExample, ToolParam

__all__ = [
    "ActionResult",
    "ActionSpec",
    "ActionType",
    "Agent",
    "AgentDescriptor",
    "AgentSpec",
    "AgentState",
    "Answer",
    "Approval",
    "ApprovalRequired",
    "ApprovalRequiredError",
    "Approvals",
    "AuditLog",
    "AuthorityScope",
    "BuiltInTool",
    "Caller",
    "Channel",
    "CircuitBreaker",
    "Communication",
    "CommunicationStyle",
    "Connection",
    "Consensus",
    "ConsoleChannel",
    "Contract",
    "ContractError",
    "Conversation",
    "Coordination",
    "DIDSpec",
    "Directory",
    "EvalMetric",
    "Event",
    "EventEmitter",
    "EventHandler",
    "FailureAction",
    "Fallback",
    "Goal",
    "GoalError",
    "Grounding",
    "GroupMember",
    "GuardrailError",
    "HttpMethod",
    "Idempotent",
    "Identity",
    "InputGuardrail",
    "InvariantCheck",
    "Knowledge",
    "KnowledgeBase",
    "KnowledgeType",
    "KnowledgeUse",
    "LLMParam",
    "LLMParams",
    "LLMSpec",
    "LiabilityRecord",
    "Lifecycle",
    "LocalIdentityProvider",
    "MCPTool",
    "Memory",
    "MemorySpec",
    "Metered",
    "Negotiation",
    "Norm",
    "NormError",
    "NormType",
    "Norms",
    "OutputFormatSpec",
    "OutputGuardrail",
    "Principal",
    "Provider",
    "Providers",
    "QualityGate",
    "QualityGateError",
    "RateLimit",
    "Reply",
    "Resilience",
    "Retry",
    "Role",
    "RoleSpec",
    "Sandbox",
    "SandboxError",
    "Search",
    "SearchError",
    "SearchFailure",
    "Security",
    "State",
    "StateError",
    "StateMachine",
    "Strategy",
    "StreamEvent",
    "Tool",
    "ToolExample",
    "ToolParam",
    "Traced",
    "Transition",
    "UnavailableError",
    "VectorMemory",
    "WebService",
    "WebSocketChannel",
    "diagnose_knowledge",
]

if not TYPE_CHECKING:  # To a type checker it would make every name exist.
    __getattr__ = refuse_removed
