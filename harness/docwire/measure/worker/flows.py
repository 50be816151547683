"""Ask the flow analysis about the options of a live library."""

from collections.abc import Collection
from dataclasses import replace

from docwire.analysis import Flow, Program, Span
from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.options.declared import follow_declared
from docwire.options.model import Target


def follow_options(
    instrumented: InstrumentedLibrary, targets: Collection[Target]
) -> dict[Target, Flow]:
    """Return where each option's value goes, with files named as in a trial's `Lines`."""
    library = instrumented.library
    program = Program(library.sources)

    def relative(spans: frozenset[Span]) -> frozenset[Span]:
        path_of = instrumented.origins.library_path
        return frozenset(span._replace(path=path_of(span.path) or span.path) for span in spans)

    is_declared = any(each in instrumented.frameworks.options for each in targets)
    declared = dict(follow_declared(program, library.catalog, targets)) if is_declared else {}

    def follow_parameter(target: Target) -> Flow:
        signature = library.entry_at(target.symbol).signature
        name = getattr(signature.symbol, "__qualname__", target.symbol.rpartition(".")[2])
        return program.follow(signature.module, name, signature.name_in_source(target.member))

    def follow(target: Target) -> Flow:
        flow = declared.get(target) or follow_parameter(target)
        return replace(
            flow,
            uses=relative(flow.uses),
            escapes=relative(flow.escapes),
            checks=relative(flow.checks),
        )

    return {target: follow(target) for target in targets}
