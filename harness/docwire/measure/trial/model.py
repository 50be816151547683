"""The plain values that pass between the command and the workers that run trials.

An *example* is a group of contracts, or one of the project's own tests. A *trial* is one run of an
example in a fork. The first trial changes nothing and yields a `Recording`. Each later one applies
a `Knockout` and yields an `Observation`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum
from typing import NamedTuple

from docwire.options.model import Target

Lines = Mapping[str, frozenset[int]]
"""Line numbers in the library, by a file's path from the folder that holds its package."""

Place = tuple[str, int]
"""A path as in `Lines`, and a line number."""

Visit = tuple[int, int]
"""Which call that sets a target this is, and which application of its result (0 for the call)."""

RECORDED_VISITS = 20
"""Only so many calls that set a target are recorded in detail. Later ones reuse the last record."""

MOST_SKIMMED_CALLS = 1_000
"""After so many calls into the library, the search among tests follows only a test's own calls of
catalogued symbols, and no longer such calls as those of operators."""

OUTPUT, HANG, CRASH = "output", "hang", "crash"
"""The ways in which an example can fail without raising an exception of its own."""

FAILED = "Failed"
"""The name of the error that pytest raises when, for example, an expected exception is missing."""


class Reason(StrEnum):
    """Why there is no evidence on a target."""

    NOT_SET = "no passing example sets it"
    NOT_USED = "no passing example uses it"
    DEFAULT = "examples only pass its default value"
    REFUSED = "the library rejects the call without it, and validation is not an effect"
    ONLY_REJECTED = "examples only pass values that the library rejects as invalid"
    NO_REPLACEMENT = "it is required, and there is no other value to pass in its place"
    NETWORK = "the trial tried to reach a host or port that the example itself does not use"
    FILES = "the trial tried to change a file that the example itself leaves alone"
    UNSTABLE = "the example that sets it does not pass the same way when it is run again alone"
    READ_BACK = "the example fails without it only where it reads the value back"
    NOT_REACHED = "the trial skipped the example, or never reached the call"
    NOT_TRACED = "a debugger or another tracer took the place of docwire's during the trial"
    BEFORE_FORK = "it is set or cached before the trial begins, while modules are imported"
    CHILD_PROCESS = "the example may use it only in a child process, where docwire cannot see"
    LOST_THREAD = "a thread that was started on import does not survive the fork for a trial"
    NOT_NAMED = "the tests and helpers that set it run just the same without it"
    NOT_NAMED_OR_USED = "only tests or helpers set it, and the library's source never uses it"


class Example(NamedTuple):
    """What one trial runs."""

    id: str
    """The id of a group's first contract, or a test's node id."""
    length: int = 1
    """How many of a group's contracts to run."""


class Mutation(Enum):
    """How a target is knocked out."""

    DROP = "drop the argument"
    REPLACE = "pass another value"
    LEAVE_OFF = "leave the decorator or marker off"
    IDLE = "make the symbol do nothing"


class Masking(NamedTuple):
    """What the library's source says about reads of the value. See `flow.Flow` for each field."""

    copies: frozenset[str] = frozenset()
    computed: frozenset[str] = frozenset()
    getters: frozenset[tuple[str, str]] = frozenset()
    computers: frozenset[tuple[str, str]] = frozenset()
    is_narrow: bool = False
    """Whether to mask only the stored option itself, and nothing that merely looks like it."""


class Knockout(NamedTuple):
    """The change that a trial makes. A control takes the same path, but keeps the real value."""

    target: Target
    mutation: Mutation
    replacement: int = 0
    spared: frozenset[int] = frozenset()
    """The calls to leave alone, because they only show that the value is validated."""
    masking: Masking = Masking()
    is_control: bool = False


class Echo(NamedTuple):
    """A place where an object may merely store what an example passed, and what stood there."""

    holder: int
    """An index into the call's `holders`."""
    path: tuple[str, ...]
    value: bytes | None
    """The value as a pickle, or None if it could not be copied."""
    first_value: bytes | None
    """The same for the value after the path's first step."""
    is_likely: bool
    """Whether its name or value matches the option's. If not, only the source can make it one."""


@dataclass(slots=True)
class Use:
    """How one example sets a target."""

    contract: str
    """The first contract that sets it."""
    is_direct: bool = False
    """Whether the example's own code makes such a call."""
    is_distinct: bool = False
    """Whether some value differs from the default by more than its type, unlike 5.0 from 5."""
    mutations: set[Mutation] = field(default_factory=set)
    replacements: int = 0
    labels: set[str] = field(default_factory=set)
    """The enum members or literals that were passed. An empty label stands for any other value."""


class Failure(NamedTuple):
    """Where and how an example failed."""

    contract: str
    error: str
    """The name of the exception's class, or `output`, `hang` or `crash`."""
    statement: str


@dataclass(slots=True)
class Observation:
    """What one trial did."""

    failure: Failure | None = None
    invalid: str = ""
    """Why the trial is no evidence either way."""
    output: str = ""
    lines: Lines = field(default_factory=dict)
    returned: dict[Target, list[str]] = field(default_factory=dict)
    """The plain data that the calls which set each target returned, as text."""
    raised: dict[Target, dict[int, tuple[Place, ...]]] = field(default_factory=dict)
    """For each such call that raised, the library's lines in the traceback."""
    skipped: list[str] = field(default_factory=list)
    """The contracts that skipped themselves while they ran."""
    is_untraced: bool = False
    started_process: bool = False
    has_masks: bool = False
    has_unmasked_echo: bool = False
    is_confirmed: bool | None = None
    """Whether, later in the same fork, a control passed and the failure came again. None if the
    fork did not try."""


Access = tuple[str, str]
"""A kind of change, such as `write` or `connect`, and the path or port that it is made to."""

RefusalKey = tuple[str, int, str, int]
"""The file and line of a call into the library, the callee's name, and which such call it is."""


@dataclass(slots=True)
class Baseline:
    """What a knock-out must know about the normal run of its example."""

    echoes: dict[Target, dict[Visit, list[Echo]]] = field(default_factory=dict)
    accesses: frozenset[Access] = frozenset()
    refusals: frozenset[RefusalKey] = frozenset()
    seconds: float = 0

    def about(self, target: Target) -> "Baseline":
        """Return the baseline without what concerns only other targets."""
        echoes = self.echoes.get(target.whole, {})
        return replace(self, echoes={target.whole: echoes} if any(echoes.values()) else {})


@dataclass(slots=True)
class Recording:
    """What an example does with the catalogued symbols when nothing is knocked out."""

    observation: Observation = field(default_factory=Observation)
    baseline: Baseline = field(default_factory=Baseline)
    uses: dict[Target, Use] = field(default_factory=dict)
    reasons: dict[Target, str] = field(default_factory=dict)
    """Why a target that the example seems to set can give no evidence."""
    bare_decorators: set[str] = field(default_factory=set)
    plain_calls: set[str] = field(default_factory=set)
    """Symbols whose first parameter was given something other than an object to decorate."""


class TestSummary(NamedTuple):
    """What one of the project's tests did, when it ran after the others of its module."""

    id: str
    passed: bool = False
    was_skipped: bool = False
    labels: Mapping[Target, frozenset[str]] = {}
    """The options that it sets, each with the labels of its values, as in `Use`."""
    line_count: int = 0
    is_long: bool = False
    """Whether it went past `MOST_SKIMMED_CALLS`, so that its options and lines may be too few."""
    accesses: frozenset[Access] = frozenset()
    seconds: float = 0


class TestSuite(NamedTuple):
    """What pytest collected."""

    modules: tuple[str, ...]
    """The files that hold tests, in collection order."""
    uncollected: tuple[str, ...]
    """The files that could not be collected."""
