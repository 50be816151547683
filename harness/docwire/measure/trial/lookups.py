"""Record, knock out and inject flags, variables and keys, where their frameworks look them up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from docwire.measure.injected_values import value_of
from docwire.measure.observations import Knockout, Lines, Mutation, Use
from docwire.measure.trial.replacements import is_default, replacements
from docwire.options.frameworks.model import Action, Lookup
from docwire.options.model import Target


@dataclass
class Seen:
    """What the lookups of one run, or of one of its child processes, have shown."""

    uses: dict[Target, Use] = field(default_factory=dict)
    defaults: set[Target] = field(default_factory=set)
    """The flags that were given their default value."""
    omitted: set[Target] = field(default_factory=set)
    """The options that were looked up, and left at their default."""
    has_knocked: bool = False
    lines: Lines = field(default_factory=dict)
    """The library's lines that child processes executed."""

    def add(self, other: "Seen") -> None:
        """Take in what another lookup or process has shown."""
        for target, new in other.uses.items():
            old = self.uses.get(target, new)
            most = max(old.replacements, new.replacements)
            self.uses[target] = old._replace(labels=old.labels | new.labels, replacements=most)
        self.defaults |= other.defaults
        self.omitted |= other.omitted
        self.has_knocked |= other.has_knocked
        self.lines = merged_lines(self.lines, other.lines)


def merged_lines(first: Lines, second: Lines) -> Lines:
    """Return the lines that either of two processes has executed."""
    return {
        **first,
        **{
            path: tuple(dict.fromkeys((*first.get(path, ()), *each)))
            for path, each in second.items()
        },
    }


@dataclass
class Lookups:
    """Decides the value of each lookup in one run."""

    contract: Callable[[], str]
    """Returns the contract or test that is running, or nothing if that is no evidence."""
    knockout: Knockout | None = None
    on_change: Callable[[], None] = lambda: None
    seen: Seen = field(default_factory=Seen)

    def choose(self, lookup: Lookup) -> Any:
        """Note a lookup, and return what its framework is to do. See `Choose`."""
        target, contract, knockout = lookup.option.target, self.contract(), self.knockout
        if not contract:
            return Action.KEEP
        if not lookup.is_given or _is_default(lookup):
            # A key is looked up whether or not it was set.
            is_spelt_out = lookup.is_given and target.member.startswith("-")
            self.note(Seen(defaults={target} if is_spelt_out else set(), omitted={target}))
            return self._inject(target)
        member = lookup.option.member
        label = str(lookup.value) if str(lookup.value) in member.values else ""
        others = replacements(lookup.value, member.values) if member.default is None else []
        if knockout is None:
            mutation = Mutation.REPLACE if member.default is None else Mutation.DROP
            is_direct = member.name.startswith("-")  # Nothing but an example gives a flag.
            use = Use(
                contract, is_direct, True, frozenset({mutation}), len(others), frozenset({label})
            )
            self.note(Seen(uses={target: use}))
            return Action.KEEP
        is_replacing = knockout.mutation is Mutation.REPLACE
        if (
            knockout.target.whole != target
            or knockout.mutation is Mutation.INJECT
            or knockout.target.value not in ("", label)
            or (is_replacing and knockout.replacement >= len(others))
        ):
            return Action.KEEP
        self.note(Seen(has_knocked=True))
        if knockout.is_control:
            return Action.KEEP
        return others[knockout.replacement] if is_replacing else Action.DROP

    def note(self, seen: Seen) -> None:
        """Add to what has been seen."""
        before = self._state()
        self.seen.add(seen)
        if before != self._state():
            self.on_change()

    def _state(self) -> object:
        seen = self.seen
        return dict(seen.uses), len(seen.defaults), len(seen.omitted), seen.has_knocked

    def _inject(self, target: Target) -> Any:
        knockout = self.knockout
        if not (knockout and knockout.mutation is Mutation.INJECT and knockout.target == target):
            return Action.KEEP
        self.note(Seen(has_knocked=True))
        return Action.KEEP if knockout.is_control else value_of(knockout.value, {})


def _is_default(lookup: Lookup) -> bool:
    """Whether a value is the default. On a command line, one of them may still be text."""
    value, default = lookup.value, lookup.default
    if lookup.option.member.default is None:
        return False
    if isinstance(value, str) != isinstance(default, str) and default is not None:
        return str(value).lower() == str(default).lower()
    try:
        return is_default(value, default) or bool(type(value) is type(default) and value == default)
    except Exception:  # An array, for one, cannot say whether it is equal.
        return False
