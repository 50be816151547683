"""What a trial is asked to change, and what it observes, as plain values.

An *example* is a group of contracts, or one of the project's own tests. A *trial* is one run of an
example in a fork. The first trial, the *normal run*, changes nothing and yields a `Recording`. Each
later one applies a `Knockout` and yields an `Observation`. Nothing here is a judgement.
"""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from docwire.measure.reasons import Obstacle, Reason
from docwire.options.model import Target

Lines = Mapping[str, tuple[int, ...]]
"""Line numbers in the library, in the order in which each was first executed. The key is a file's
path from the folder that holds its package."""
_NO_LINES: Lines = {}

Place = tuple[str, int]
"""A path as in `Lines`, and a line number."""

Visit = tuple[int, int]
"""Which call that sets a target this is, and which application of its result (0 for the call)."""

RECORDED_VISITS = 20
"""Only so many calls that set a target are recorded in detail. Later ones reuse the last record."""

MOST_MAPPED_CALLS = 1_000
"""After so many calls into the library, the run that maps tests to options follows only a test's
own calls of catalogued symbols, and no longer such calls as those of operators."""

OUTPUT, HANG, CRASH = "output", "hang", "crash"
"""The ways in which an example can fail without raising an exception of its own."""

FAILED = "Failed"
"""The name of the error that pytest raises when, for example, an expected exception is missing."""


class Example(NamedTuple):
    """What one trial runs."""

    id: str
    """The id of a group's first contract, or a test's node id."""
    length: int = 1
    """How many of a group's contracts to run."""
    digest: str = ""
    """A hash of those contracts, so that an edited group is another example."""


class Mutation(Enum):
    """How a target is knocked out."""

    DROP = "drop the argument"
    REPLACE = "pass another value"
    LEAVE_OFF = "leave the decorator or marker off"
    IDLE = "make the symbol do nothing"
    INJECT = "pass a value where the example passes none"


class Masking(NamedTuple):
    """What the library's source says about reads of the value. See `Flow` for each field."""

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
    value: str = ""
    """The source text of the value to inject."""

    @property
    def control(self) -> "Knockout":
        """The control of this knock-out."""
        return self._replace(is_control=True, value="")


class StoredCopy(NamedTuple):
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


class Use(NamedTuple):
    """How one example sets a target."""

    contract: str
    """The first contract that sets it."""
    is_direct: bool = False
    """Whether the example's own code makes such a call."""
    is_distinct: bool = False
    """Whether some value differs from the default by more than its type, unlike 5.0 from 5."""
    mutations: frozenset[Mutation] = frozenset()
    replacements: int = 0
    labels: frozenset[str] = frozenset()
    """The enum members or literals that were passed. An empty label stands for any other value."""


class Failure(NamedTuple):
    """Where and how an example failed."""

    contract: str
    error: str
    """The name of the exception's class, or `output`, `hang` or `crash`."""
    statement: str


class LibraryError(NamedTuple):
    """An exception that came out of the library."""

    name: str
    is_own: bool = False
    """Whether the library defines its class."""
    message: str = ""


class Result(NamedTuple):
    """What a call returned or yielded, and what it left in its other arguments."""

    text: str
    """The plain data."""
    digests: tuple[str, ...] = ()
    """A hash of each object from another package, such as an array."""
    is_complete: bool = True
    """False if some part is too large to compare, or has no value that can be read."""


class WrittenFile(NamedTuple):
    """A file or folder that a run made, changed or removed."""

    name: str
    digest: str


class Observation(NamedTuple):
    """What one trial did."""

    failure: Failure | None = None
    skipped: tuple[str, ...] = ()
    """The contracts or tests that skipped themselves while they ran."""
    output: str = ""
    is_output_cut: bool = False
    warnings: frozenset[str] = frozenset()
    files: tuple[WrittenFile, ...] = ()
    lines: Lines = _NO_LINES
    lines_before_failure: Lines = _NO_LINES
    results: Mapping[Target, tuple[Result, ...]] = {}
    """Those of the calls that set each target."""
    raised: Mapping[Target, Mapping[int, tuple[Place, ...]]] = {}
    """For each such call that raised, the library's lines in the traceback."""
    library_errors: tuple[LibraryError, ...] = ()
    """The first exception of each class that came out of the library, even if it was caught."""
    later_results: Mapping[tuple[str, str], tuple[str, ...]] = {}
    """For injections, what the library's functions returned, by module and qualified name."""
    states: Mapping[Target, Mapping[str, str]] = {}
    """For injections, what the first call that omits each target left in the library's objects."""

    has_knocked: bool = False
    """Whether the run reached a call that the knock-out applies to."""
    lacks_replacement: bool = False
    """Whether the value that should have been passed instead could not be made."""
    was_rejected: bool = False
    """Whether an error in the `refusals` setting came or went, or a class could not be idled."""
    has_masks: bool = False
    has_unmasked_copy: bool = False

    refusals: tuple[Obstacle, ...] = ()
    """What confinement refused."""
    has_failed_by_refusal: bool = False
    started_process: bool = False
    is_untraced: bool = False
    has_lost_thread: bool = False
    """Whether an import had started a thread, which a fork does not inherit."""


RejectionKey = tuple[str, int, str, int]
"""The file and line of a call into the library, the callee's name, and which such call it is."""


class Baseline(NamedTuple):
    """What a knock-out must know about the normal run of its example."""

    stored_copies: Mapping[Target, Mapping[Visit, list[StoredCopy]]] = {}
    rejections: frozenset[RejectionKey] = frozenset()
    seconds: float = 0
    memory: int = 0
    """The most bytes that the run held."""

    def about(self, target: Target) -> "Baseline":
        """Return the baseline without what concerns only other targets."""
        copies = self.stored_copies.get(target.whole, {})
        return self._replace(stored_copies={target.whole: copies} if any(copies.values()) else {})


class Recording(NamedTuple):
    """What an example does with the catalogued symbols when nothing is knocked out."""

    observation: Observation
    baseline: Baseline = Baseline()
    uses: Mapping[Target, Use] = {}
    reasons: Mapping[Target, Reason] = {}
    """Why a target that the example seems to set is not among its uses."""
    bare_decorators: frozenset[str] = frozenset()
    plain_calls: frozenset[str] = frozenset()
    """Symbols whose first parameter was given something other than an object to decorate."""
    imported: frozenset[str] = frozenset()
    """The modules that are worth importing before later trials."""


class TestSummary(NamedTuple):
    """What one of the project's tests did, when it ran after the others of its module."""

    id: str
    passed: bool = False
    was_skipped: bool = False
    refusal: Obstacle | None = None
    """What confinement refused, if the test failed."""
    labels: Mapping[Target, frozenset[str]] = {}
    """The options that it sets, each with the labels of its values, as in `Use`."""
    omitted: frozenset[Target] = frozenset()
    """The options that it leaves out of a call, so that a value could be injected."""
    lines: Mapping[str, int] = {}
    """As `Lines`, but with one bit for each line, since a suite has many tests."""
    is_long: bool = False
    """Whether it went past `MOST_MAPPED_CALLS`, so that its options and lines may be too few."""
    seconds: float = 0
    memory: int = 0


class TestFile(NamedTuple):
    """What the tests of one file did."""

    tests: tuple[TestSummary, ...]
    imported: frozenset[str]
    """The modules that are worth importing before later trials."""


class TestSuite(NamedTuple):
    """What pytest collected."""

    modules: tuple[str, ...]
    """The files that hold tests, in collection order."""
    uncollected: tuple[str, ...]
    """The files that could not be collected."""
    twins: Mapping[str, str] = {}
    """The second name of each module of the library that the tests have imported anew under one."""
