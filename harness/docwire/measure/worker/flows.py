"""Ask the flow analysis about the options of a live library."""

from collections.abc import Iterable
from dataclasses import replace

from docwire.analysis import Flow, Program, Span
from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.options.model import Target


def follow_options(
    instrumented: InstrumentedLibrary, targets: Iterable[Target]
) -> dict[Target, Flow]:
    """Return where each option's value goes, with files named as in a trial's `Lines`."""
    library = instrumented.library
    program = Program(library.sources)

    def relative(spans: frozenset[Span]) -> frozenset[Span]:
        path_of = instrumented.origins.library_path
        return frozenset(span._replace(path=path_of(span.path) or span.path) for span in spans)

    def follow(target: Target) -> Flow:
        signature = library.entry_at(target.symbol).signature
        name = getattr(signature.symbol, "__qualname__", target.symbol.rpartition(".")[2])
        flow = program.follow(signature.module, name, signature.name_in_source(target.member))
        return replace(
            flow,
            uses=relative(flow.uses),
            escapes=relative(flow.escapes),
            checks=relative(flow.checks),
        )

    return {target: follow(target) for target in targets}
