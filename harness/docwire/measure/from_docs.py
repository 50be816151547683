"""Measure a library by its docs: choose the contracts to try for each target."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from docwire.measure import scope
from docwire.measure.decision import normal_run_obstacle
from docwire.measure.evidence import Evidence, Measurement, Source, StoredEvidence
from docwire.measure.observations import Example, Mutation, Recording
from docwire.measure.requests import AuditLibrary, DescribeLibrary, Record
from docwire.measure.runner import Runner
from docwire.measure.search import Candidate, Search
from docwire.options.model import Gap, Inventory, Target


class DocsExample(NamedTuple):
    """The contracts of a group, up to its first failure."""

    example: Example
    contracts: frozenset[str]
    words: frozenset[str]
    """Every word in their code."""
    has_python: bool = True
    """If not, they can set only flags, variables and keys, through the programs that they start."""


class Question(NamedTuple):
    """What to measure."""

    ignore: Sequence[str] = ()
    names: Sequence[str] = ()
    """Only these modules, symbols and members. If it is empty, everything is measured."""
    refuses_unknown: bool = True
    """Whether a name that is not in the catalog is an error."""
    sections: Mapping[str, Collection[str]] = {}
    """For each symbol, the contracts in the section that holds its member table."""
    stored: StoredEvidence = StoredEvidence()


def measure_docs(
    runner: Runner,
    examples: Sequence[DocsExample],
    question: Question,
    report: Callable[[Gap], None],
) -> Measurement:
    """Record every example, then try those that set each target until one proves it.

    Each part of the library that cannot be catalogued is reported first, since trials take long.
    """
    inventory = runner.ask(DescribeLibrary(tuple(question.names)))
    scope.refuse_unknown(inventory, question.names if question.refuses_unknown else ())
    for gap in dict.fromkeys(inventory.gaps):
        report(gap)
    runner.watch(inventory)
    examples = [each for each in examples if each.has_python or inventory.framework_options]
    recordings = runner.map(lambda each: runner.ask(Record(each.example)), examples, "Recording")
    setters: dict[Target, dict[DocsExample, Recording]] = {}
    for example, recording in zip(examples, recordings, strict=True):
        for target in (*recording.uses, *recording.reasons):
            setters.setdefault(target, {})[example] = recording
    named = [x for x, each in setters.items() if any(_names(*pair, x) for pair in each.items())]
    inventory = scope.settled(inventory, recordings, named, question.ignore)
    inventory = scope.narrowed(inventory, question.names)
    members, candidates = scope.member_targets(inventory), _Contracts(inventory, setters, question)
    search = Search(runner, (each for each in members if each in setters))
    search.settle(members, candidates, "Knocking out options")
    search.settle(scope.value_targets(inventory), candidates, "Knocking out values")
    # A proven member already shows that its symbol acts.
    acting = {x.symbol for x, each in search.evidence.items() if each.is_proof}
    symbols = [Target(symbol.path) for symbol in inventory.symbols if symbol.path not in acting]
    search.settle(symbols, candidates, "Knocking out symbols")
    refused = {
        contract: obstacle
        for example, recording in zip(examples, recordings, strict=True)
        if (obstacle := normal_run_obstacle(recording.observation)) and obstacle.refused
        for contract in sorted(example.contracts)
    }
    return Measurement(inventory, search.evidence, refused, runner.ask(AuditLibrary()))


class _Contracts:
    """Yields the examples that set a target, the cited one first, then those a reader expects."""

    def __init__(
        self,
        inventory: Inventory,
        setters: Mapping[Target, Mapping[DocsExample, Recording]],
        question: Question,
    ) -> None:
        self._without_members = {each.path for each in inventory.symbols if not each.members}
        self._setters = setters
        self._citations = question.stored.citations
        self._sections = {inventory.aliases.get(x, x): y for x, y in question.sections.items()}

    def __call__(self, target: Target) -> Iterator[Candidate | Evidence]:
        setters = self._setters.get(target.whole, {})
        section = self._sections.get(target.symbol, ())
        citation = self._citations.get(target)

        def is_cited(example: DocsExample) -> bool:
            return citation is not None and not example.contracts.isdisjoint(citation.examples)

        def preference(example: DocsExample) -> tuple[bool, bool, bool]:
            is_named = _names(example, setters[example], target)
            return not is_cited(example), not is_named, example.contracts.isdisjoint(section)

        for example in sorted(setters, key=preference):
            if self._can_knock_out(target, recording := setters[example]):
                is_named = _names(example, recording, target)
                source = Source.NAMING_CONTRACT if is_named else Source.OTHER_CONTRACT
                cited = citation if is_cited(example) else None
                yield Candidate(example.example, recording, source, cited)
        for recording in setters.values():
            if target in recording.reasons and target not in recording.uses:
                yield Evidence.unusable(recording.reasons[target])

    def _can_knock_out(self, target: Target, recording: Recording) -> bool:
        if (use := recording.uses.get(target.whole)) is None:
            return False
        if target.member:
            return not target.value or target.value in use.labels
        # Breaking a plain call would fail any example, whatever the members do.
        return Mutation.LEAVE_OFF in use.mutations or target.symbol in self._without_members


def _names(example: DocsExample, recording: Recording, target: Target) -> bool:
    """Whether an example's own code makes the call that sets a target, or spells its name."""
    use = recording.uses.get(target.whole)
    return (use is not None and use.is_direct) or target.member.lstrip("$") in example.words
