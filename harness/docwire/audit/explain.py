"""Say why an option is, or is not, reported."""

from collections.abc import Iterator
from typing import NamedTuple

from docwire.analysis import Unknown
from docwire.audit import silencing
from docwire.audit.model import Alarm, Confidence, Option
from docwire.audit.rules import FOR_CHANGES
from docwire.audit.run import Audit, Judged
from docwire.findings import Location, UsageError, did_you_mean


class Explanation(NamedTuple):
    """What the audit makes of one option."""

    name: str
    where: Location
    usage: str
    """A sentence that says whether the value is used."""
    findings: list[tuple[Alarm, str]]
    """Each finding, with a sentence that says whether it is reported."""


def explain(audit: Audit, name: str) -> list[Explanation]:
    """Explain the options that a dotted name means: one option, or all those of a symbol."""
    judged = list(audit.judged())
    listed = [*audit.library.options, *audit.library.declared]
    options = dict.fromkeys([*listed, *(each.loss.option for each in judged)])
    named = [each for each in options if f".{_name(each)}".endswith(f".{name}")]
    named = named or [each for each in options if silencing.means(audit.library.code, name, each)]
    if not named:
        hint = did_you_mean(name, map(_name, options))
        raise UsageError(
            f"`{name}` is not an option{hint}: the audit looks at the defaulted and keyword-only "
            "parameters, and the defaulted fields, of public functions and classes, and at flags, "
            "variables and keys"
        )
    return [
        Explanation(
            _name(option),
            audit.location(option.node),
            _usage(audit, option),
            [
                (audit.finding(each), _outcome(each, option))
                for each in _about(audit, option, judged)
            ],
        )
        for option in named
    ]


def _name(option: Option) -> str:
    return f"{option.path}.{option.name}"


def _about(audit: Audit, option: Option, judged: list[Judged]) -> Iterator[Judged]:
    """Yield an option's own losses, and those of other options that end where it does."""
    reach = audit.library.dead_ends.get(option)
    for each in judged:
        other = each.loss.reach
        ends_alike = reach and other and set(other.places[-1:]) & set(reach.places)
        if each.loss.option == option or ends_alike:
            yield each


def _usage(audit: Audit, option: Option) -> str:
    is_listed = option.declaration or option in audit.library.options
    reach = audit.library.reach(option) if is_listed else None
    if reach is None:
        return (
            f"its use is unknown: {Unknown.NOT_FOUND.sentence}"
            if option in audit.library.options
            else "it is a variable or a key of `**kwargs`"
        )
    if reach.first_use:
        return f"it is used at {audit.location(reach.first_use)}"
    if not reach.unknowns:
        return "it is unused"
    place = f" at {audit.location(reach.first_escape)}" if reach.first_escape else ""
    return f"its use is unknown: {reach.unknowns[0].sentence}{place}"


def _outcome(judged: Judged, option: Option) -> str:
    if judged.confidence is Confidence.HIDDEN:
        return "not reported, because the option promises nothing"
    if judged.comments:
        return f"silenced by the comment at line {min(judged.comments)[1]}"
    if judged.exemptions:
        return f"silenced by `{min(judged.exemptions)}` in the configuration"
    if judged.rule in FOR_CHANGES:
        return f"reported with --since, or with --select {judged.rule}"
    under = "" if judged.loss.option == option else f", under `{_name(judged.loss.option)}`"
    return f"reported{'' if judged.confidence is Confidence.LIKELY else ' with --all'}{under}"
