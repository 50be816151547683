"""The opening sections of the status page: the totals, the scope, and what is not wired."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from docwire.catalog import markup
from docwire.catalog.badge import count_proven
from docwire.catalog.evidence import relative_url
from docwire.catalog.model import LABELS, Catalog, Row, Status
from docwire.measure.evidence import Detail
from docwire.project.layout import Project
from docwire.project.settings import CatalogSettings

_STATUSES = {
    Status.WIRED: "Every option is proven.",
    Status.NESTED_WIRED: "Every option is proven. It is used inside another symbol.",
    Status.PARTIAL: "Some of it is proven, but not every option.",
    Status.NESTED_PARTIAL: "Some options are proven. It is used inside another symbol.",
    Status.SCAFFOLD: "Nothing is proven, and some option has no effect in its examples.",
    Status.UNVERIFIED: "Nothing is proven, and nothing is known to have no effect.",
}
_VERDICTS = {
    Detail.ASSERTED: "An example fails without the option, and the library used its value.",
    Detail.ACTS: "The run changes without the option, or with an injected value, but no example "
    "checks that.",
    Detail.IGNORED: "The library's source never uses the option.",
    Detail.UNCHANGED: "The examples that set the option run just the same without it.",
    Detail.UNSET: "No example sets the option, or none can be used.",
}
_WIRED = (Status.WIRED, Status.NESTED_WIRED)
_WORST_FIRST = (Status.SCAFFOLD, Status.PARTIAL, Status.NESTED_PARTIAL, Status.UNVERIFIED)


def totals(catalog: Catalog, settings: CatalogSettings, project: Project) -> Iterator[list[str]]:
    """Yield the badge, the counts, and what they mean."""
    proven, members = count_proven(catalog)
    is_on_site = (project.root / settings.badge).is_relative_to(project.docs_dir)
    if settings.badge and (is_on_site or not project.is_published(settings.page)):
        address = relative_url(settings.badge, settings.page)
        yield [f"![{proven} of {members} options proven]({address})"]
    wired = sum(row.status in _WIRED for row in catalog.rows.values())
    yield [
        f"**{wired} of {len(catalog.rows)}** symbols are wired, and "
        f"**{proven} of {members}** options are proven."
    ]
    yield [
        "A *symbol* is a class or function, and an *option* is one of its parameters or settings.",
        "Every example that sets an option is run again without it.",
        "The option is *proven* if an example then fails, and a symbol is *wired* if all its "
        "options are proven.",
    ]


def scope(settings: CatalogSettings) -> Iterator[list[str]]:
    """Yield what is measured, and from what evidence."""
    api = "the exports (`__all__`)" if settings.exports_only else "the public API"
    kinds = {
        f"The options in {api} of": settings.packages,
        "The symbols named by": settings.symbols,
        "Every public subclass of": settings.subclasses_of,
    }
    yield ["This page covers the following, and says nothing about the rest of the library:"]
    yield [f"- {words} {_listed(names)}." for words, names in kinds.items() if names]
    tests = f", and from the tests in {_listed(settings.tests)}" if settings.tests else ""
    sentences = [f"The evidence comes from the examples in the docs that run as contracts{tests}."]
    if settings.values:
        sentences.append("Each value of an enum or `Literal` option needs a proof of its own.")
    yield sentences


def not_wired(catalog: Catalog, links: Mapping[str, str]) -> Iterator[list[str]]:
    """Yield a table of the symbols that are not wired, with the worst first."""
    rows = [row for status in _WORST_FIRST for row in catalog.rows.values() if row.status is status]
    if not rows:
        yield ["Nothing: every symbol in scope is wired."]
        return
    yield markup.table(
        ("Symbol", "Status", "Options"),
        [(links[row.symbol.path], markup.badge(row.status), _unproven(row)) for row in rows],
    )


def legend(catalog: Catalog) -> Iterator[list[str]]:
    """Yield the meaning of each status and verdict, with how often it is given."""
    rows = catalog.rows.values()
    statuses = Counter(row.status for row in rows)
    yield markup.table(
        ("Status", "Symbols", "Meaning"),
        [(markup.badge(each), str(statuses[each]), words) for each, words in _STATUSES.items()],
    )
    labels = Counter(claim.label for row in rows for claim in row.members.values())
    yield markup.table(
        ("Verdict", "Options", "Meaning"),
        [(LABELS[each], str(labels[LABELS[each]]), words) for each, words in _VERDICTS.items()],
    )


def _unproven(row: Row) -> str:
    names: dict[str, list[str]] = {}
    for claim in row.claims:
        if not claim.is_proven:
            name = claim.path.removeprefix(row.symbol.path).removeprefix(".")
            names.setdefault(claim.label, []).append(markup.code(name) or "the symbol itself")
    return " ".join(f"{label}: {', '.join(each)}." for label, each in names.items())


def _listed(names: Iterable[str]) -> str:
    *others, last = map(markup.code, names)
    return f"{', '.join(others)} and {last}" if others else last
