"""Decide what an injected value shows. Like those of `decision`, these functions are pure.

An injection is an experiment turned round: the test leaves the option out, and the trial passes a
value. Chance and read-backs are ruled out by the same rules. What is left to decide here is whether
the library merely rejected a value that docwire chose.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum

from docwire.measure.comparison import changed_effect, changed_keys, executed
from docwire.measure.decision import Experiment, decide
from docwire.measure.evidence import Change, Detail, Evidence, Injection, Source
from docwire.measure.injected_values import InjectedValue
from docwire.measure.observations import CRASH, HANG, Knockout, LibraryError, Mutation, Observation
from docwire.measure.reasons import Reason
from docwire.measure.requests import Run
from docwire.options.model import Target

_MISUSE = {"TypeError", "AttributeError", "NotImplementedError"}
"""These errors mean that a value does not fit, even if the option's type allows it."""


class NoEffect(Enum):
    """Why an injection shows nothing. None of these accuses the option."""

    UNCHANGED = "the test ran the same, or differed only by chance or in a read-back"
    REJECTED = "the library rejected the value"
    NOT_CONFINABLE = "this machine cannot confine the trial"


def uphold(stored: Injection, experiment: Experiment, value: InjectedValue) -> bool | Run:
    """Return whether a stored injection changes what it changed before, by a single run."""
    run = Run(_knockout(experiment))
    if run not in experiment.runs:
        return run
    first = experiment.runs[run][0]
    if not first.has_knocked or first.refusals != experiment.normal.refusals:
        return False
    changes = [_injection(experiment, first), *_aftermath(experiment, [experiment.normal], [first])]
    return not _is_rejected(experiment, value, first) and stored in changes


def decide_injection(experiment: Experiment, value: InjectedValue) -> Injection | NoEffect | Run:
    """Return what a value changes in a test or, until that is known, the next run to make."""
    run = Run(_knockout(experiment), repeats=1)
    if run not in experiment.runs:
        return run
    first = experiment.runs[run][0]
    if any(each.reason is Reason.NOT_CONFINABLE for each in first.refusals):
        return NoEffect.NOT_CONFINABLE
    if _is_rejected(experiment, value, first):
        return NoEffect.REJECTED
    if isinstance(step := decide(experiment), Run):
        return step
    if step.reason in (Reason.REJECTED, Reason.NO_REPLACEMENT):
        return NoEffect.REJECTED
    injection = _injection(experiment, first)
    if step.detail in (Detail.ASSERTED, Detail.ACTS) and injection.change:
        return injection
    return _decide_aftermath(experiment, first)


def with_injection(evidence: Evidence, injection: Injection) -> Evidence:
    """Return the verdict on an unproven target, given an injection that was tried or suggested."""
    if not injection.change or evidence.detail is Detail.ACTS:
        return evidence._replace(injection=injection)
    weak = evidence.example if evidence.detail is Detail.UNCHANGED else evidence.weak_example
    return Evidence(
        Detail.ACTS,
        injection.test,
        Source.TEST,
        weak_example=weak,
        used_at=evidence.used_at,
        is_unchecked=evidence.is_unchecked,
        injection=injection,
        has_lost_injection=evidence.has_lost_injection,
    )


def _decide_aftermath(experiment: Experiment, first: Observation) -> Injection | NoEffect | Run:
    """Confirm a change that shows only after the call, by a control and a second run."""
    normal, knocked, knockout = [experiment.normal], [first], _knockout(experiment)
    for runs, run in ((normal, Run(knockout.control)), (knocked, Run(knockout))):
        if not any(_aftermath(experiment, normal, knocked)):
            return NoEffect.UNCHANGED
        if run not in experiment.runs:
            return run
        runs.append(experiment.runs[run][0])
    return next(_aftermath(experiment, normal, knocked), NoEffect.UNCHANGED)


def _aftermath(
    experiment: Experiment, normal: Sequence[Observation], knocked: Sequence[Observation]
) -> Iterator[Injection]:
    """Yield the changes in later results and in the library's state, except read-backs."""
    flow, target, runs = experiment.flow, experiment.target, (*normal, *knocked)
    is_used = executed(flow.uses, *(each.lines for each in runs))
    if not is_used or any(x.failure or x.refusals != runs[0].refusals for x in runs):
        return
    tried = Injection(experiment.injected, experiment.use.contract)
    results = [each.later_results for each in runs]
    for module, name in changed_keys(results[: len(normal)], results[len(normal) :]):
        is_getter = (module, name) in flow.getters or name.rpartition(".")[2] == target.member
        if not is_getter and (module, name) in results[0]:
            yield tried._replace(change=Change.LATER_RESULT, place=name.replace("<locals>.", ""))
    states = [each.states.get(target, {}) for each in runs]
    copies = {*flow.copies, *flow.computed, target.member, f"_{target.member}"}
    for path in changed_keys(states[: len(normal)], states[len(normal) :]):
        if copies.isdisjoint(re.findall(r"\.(\w+)", path)):
            yield tried._replace(change=Change.STATE, place=path)


def _knockout(experiment: Experiment) -> Knockout:
    return Knockout(experiment.target, Mutation.INJECT, value=experiment.injected)


def _is_rejected(experiment: Experiment, value: InjectedValue, run: Observation) -> bool:
    normal, flow = experiment.normal, experiment.flow
    if run.failure and run.failure.error in (HANG, CRASH):
        return True
    usual = {each.name for each in normal.library_errors}
    new_errors = (each for each in run.library_errors if each.name not in usual)
    is_at_once = run.raised.get(experiment.target) != normal.raised.get(experiment.target)
    if any(_rejects(each, experiment.target, value, is_at_once=is_at_once) for each in new_errors):
        return True
    if value.is_declared:
        return False
    # A framework may stop the call before it reaches the library, as click does.
    is_stopped = executed(flow.uses, normal.lines) and not executed(flow.uses, run.lines)
    # No error in a child process is seen, and a made-up word is likely to cause one.
    may_have_raised = run.failure and run.started_process and value.text.startswith("'")
    new_lines = {
        path: tuple(set(lines).difference(normal.lines.get(path, ())))
        for path, lines in run.lines.items()
    }
    has_warned = executed(flow.checks, new_lines) and run.warnings - normal.warnings
    return bool(is_stopped or may_have_raised or has_warned)


def _rejects(
    error: LibraryError, target: Target, value: InjectedValue, *, is_at_once: bool
) -> bool:
    """Whether a new error may be about the value. `is_at_once` means that its own call raised."""
    names = (target.member.lstrip("-$"), *re.findall(r"\w+", value.text)[-1:])
    is_named = any(name in error.message for name in names)
    if value.is_declared:
        return error.name in _MISUSE or (is_at_once and is_named)
    return is_at_once or is_named or not error.is_own


def _injection(experiment: Experiment, run: Observation) -> Injection:
    tried = Injection(experiment.injected, experiment.use.contract)
    if failure := run.failure:
        return tried._replace(
            change=Change.OUTCOME, statement=failure.statement, error=failure.error
        )
    return tried._replace(change=changed_effect(experiment.normal, run, experiment.target))
