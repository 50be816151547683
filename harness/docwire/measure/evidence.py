"""What the trials have shown about each option."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import NamedTuple

from docwire.analysis import Span
from docwire.findings import Location
from docwire.measure.reasons import Obstacle, Reason
from docwire.options.model import Inventory, Target


class Verdict(StrEnum):
    """What is known of a target."""

    PROVEN = "proven"
    NO_EFFECT = "no-effect"
    UNVERIFIED = "unverified"


class Detail(StrEnum):
    """Which case of its verdict a target is. The best evidence comes first."""

    ASSERTED = "asserted"
    ACTS = "acts"
    IGNORED = "ignored"
    UNCHANGED = "unchanged"
    UNUSABLE = "unusable"
    UNSET = "unset"

    @property
    def verdict(self) -> Verdict:
        """The verdict that this is a case of."""
        if self in (Detail.IGNORED, Detail.UNCHANGED):
            return Verdict.NO_EFFECT
        return Verdict.PROVEN if self is Detail.ASSERTED else Verdict.UNVERIFIED


class Source(Enum):
    """What an example is to an option that it sets."""

    NAMING_CONTRACT = "a contract that makes the call itself, or spells the option's name"
    OTHER_CONTRACT = "a contract that sets it only through a helper or through the library"
    TEST = "one of the project's tests"


class Citation(NamedTuple):
    """The example that the stored catalog cites. Only for a proof is there an error."""

    examples: frozenset[str]
    """The id of its test, or the ids of the contracts in the section that it links to."""
    statement: str
    error: str
    test: str = ""
    """The id of its test, if it is one."""


class Change(StrEnum):
    """What an injected value changes in a test."""

    OUTCOME = "outcome"
    RESULT = "result"
    OUTPUT = "output"
    WARNINGS = "warnings"
    FILES = "files"
    LATER_RESULT = "later-result"
    STATE = "state"


class Injection(NamedTuple):
    """A value for an option, and a test that makes the call without it."""

    value: str
    """Its source text."""
    test: str
    change: Change | None = None
    """With no change, this is only a suggestion, and may lack a value or a test."""
    statement: str = ""
    """If the outcome changes, the statement that fails."""
    error: str = ""
    place: str = ""
    """The function whose later result changes, or the part of the library's state that does."""


class StoredEvidence(NamedTuple):
    """What the stored catalog says about each target."""

    citations: Mapping[Target, Citation] = {}
    injections: Mapping[Target, Injection] = {}
    fruitless: Collection[Target] = ()
    """The targets for which to search no injection, since `update` has searched in vain."""
    unproven: Mapping[Target, "Evidence"] = {}
    """The verdicts short of a proof that may stand without a search of all the tests."""
    known: Mapping[str, str] | None = None
    """If the project requires proofs, its `known` setting, since only exempt verdicts may stand."""


class AuditFinding(NamedTuple):
    """A likely finding of the audit on one option."""

    rule: str
    means_unused: bool
    message: str
    fix: str


class SourceAudit(NamedTuple):
    """What the library's source says, without any trial."""

    findings: Mapping[Target, Sequence[AuditFinding]] = {}
    places: Mapping[Target, Location] = {}
    """The line that declares each option and symbol."""


class Evidence(NamedTuple):
    """A verdict, with the example behind it or the reason why there is none."""

    detail: Detail
    example: str = ""
    """The id of a contract, or the node id of a test."""
    source: Source | None = None
    reason: Reason | None = None
    refused: str = ""
    """What confinement refused, if that is the reason."""
    statement: str = ""
    """For a proof, the statement that fails without the option."""
    error: str = ""
    weak_example: str = ""
    """A contract that names the option and shows no change, although other evidence is better."""
    used_at: tuple[Span, ...] = ()
    """The library's uses of the value that the example executes or, if it executes none, all."""
    is_unchecked: bool = False
    """Whether better evidence may lie in a trial that this machine cannot confine."""
    injection: Injection | None = None
    has_lost_injection: bool = False
    """Whether the stored injection was tried again in its test, and no longer acts."""

    @property
    def is_proof(self) -> bool:
        """Whether an example fails without the target."""
        return self.detail is Detail.ASSERTED

    @classmethod
    def unusable(cls, reason: Reason, refused: str = "") -> "Evidence":
        """Return the evidence of an example that sets a target but says nothing about it."""
        return cls(Detail.UNUSABLE, reason=reason, refused=refused)

    @classmethod
    def unset(cls, target: Target) -> "Evidence":
        """Return the evidence on a target that no example sets."""
        return cls(Detail.UNSET, reason=Reason.NOT_SET if target.member else Reason.NOT_USED)


@dataclass(frozen=True)
class TestReport:
    """How the project's tests served as evidence, and which of them could not."""

    passed: int = 0
    failed: tuple[str, ...] = ()
    skipped: int = 0
    uncollected: tuple[str, ...] = ()
    long: tuple[str, ...] = ()
    """The tests that call the library so often that the search followed only part of them."""
    untried: Mapping[Target, int] = field(default_factory=dict)
    """For each unproven target that very many tests set, how many of them were not tried."""


@dataclass(frozen=True)
class Measurement:
    """The symbols, with the members that they turned out to have, and the evidence on each."""

    inventory: Inventory
    evidence: Mapping[Target, Evidence]
    refused: Mapping[str, Obstacle]
    """The contracts and tests whose normal run confinement stopped, by their ids."""
    audit: SourceAudit
    tests: TestReport | None = None
