"""The order of the stages around a call. docs/agents/roles/pipeline.md gives the reasons."""

from enum import IntEnum, auto


class Stage(IntEnum):
    """The stages, outermost first. A call goes down the list, and its result comes back up."""

    TRACE = auto()
    METRICS = auto()
    AUDIT = auto()
    LIABILITY = auto()
    EVENTS = auto()
    FILTER = auto()
    AUTHORITY = auto()
    SECURITY = auto()
    TOOL_TIMEOUT = auto()
    ARGUMENTS = auto()
    INPUT_GUARDRAIL = auto()
    EXTRACTION = auto()
    STATE = auto()
    NORMS = auto()
    RECORD = auto()
    CONFIRMATION = auto()
    APPROVAL = auto()
    TRANSITION = auto()
    EMITTER = auto()
    KEPT_RESULT = auto()
    OUTPUT_GUARDRAIL = auto()
    OUTPUT_FORMAT = auto()
    EVALUATION = auto()
    FALLBACK = auto()
    IDEMPOTENCY = auto()
    INVARIANTS = auto()
    CONTRACT = auto()
    RETRIEVAL = auto()
    RETRY = auto()
    CIRCUIT_BREAKER = auto()
    RATE_LIMIT = auto()
    TIMEOUT = auto()
    BULKHEAD = auto()
    EFFECT = auto()
