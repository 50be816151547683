"""Ask the audit about a live library, and name its findings as the catalog names options."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from docwire.analysis import find
from docwire.audit import UNUSED_RULES
from docwire.audit.packages import Selection
from docwire.audit.run import Audit, likely
from docwire.findings import Location
from docwire.measure.evidence import AuditFinding, SourceAudit
from docwire.options.model import Target
from docwire.options.symbols import Library, resolve


def audit_library(library: Library, root: Path, real: Callable[[str], str]) -> SourceAudit:
    """Return the likely findings, and where each option is. `real` maps copies to originals."""
    catalog = library.catalog
    modules = list(dict.fromkeys((*library.sources, *catalog.packages)))
    exports_only = (*catalog.packages, *catalog.subclasses_of) if catalog.exports_only else ()
    audit = Audit(Selection(library.sources, modules, exports_only), root)
    catalogued = {entry.path for entry in library.entries}

    def symbol_at(path: str) -> str:
        with suppress(Exception):  # The configuration may name a symbol by any of its paths.
            if path not in catalogued and (entry := library.entry(resolve(path))):
                return entry.path
        return path

    def located(where: Location) -> Location:
        return where._replace(path=real(where.path))

    findings: dict[Target, list[AuditFinding]] = {}
    for alarm in (each for each in likely(audit.report().alarms) if each.member):
        finding = AuditFinding(
            alarm.rule, alarm.rule in UNUSED_RULES, real(alarm.message), alarm.fix
        )
        findings.setdefault(Target(symbol_at(alarm.symbol), alarm.member), []).append(finding)
    options = (*audit.library.options, *audit.library.declared)
    places = {Target(x.path, x.name): x.node for x in options}
    for path, signature in library.entries:
        name = getattr(signature.symbol, "__qualname__", "")
        if scope := find(audit.library.code, signature.module, name):
            places[Target(path)] = scope.node  # type: ignore[assignment]
    return SourceAudit(findings, {x: located(audit.location(node)) for x, node in places.items()})
