"""Where the configuration or the table of removed names says more than was measured."""

from collections.abc import Collection, Iterator

from docwire.catalog.advice import describe
from docwire.catalog.model import Catalog
from docwire.findings import Finding, did_you_mean
from docwire.project.settings import CatalogSettings, Settings


def unmet_requirement(
    catalog: Catalog, settings: Settings, own: CatalogSettings
) -> Iterator[Finding]:
    """Under `require = "wired"`, report what is neither proven nor exempt."""
    for claim in catalog.claims if own.require == "wired" else ():
        if not claim.is_proven and not claim.exemption:
            state, fix = describe(claim)
            where = claim.where or settings.locate("require")
            yield Finding(where, f"`{claim.path}` {state}", fix)


def uncatalogued(catalog: Catalog, settings: Settings) -> Iterator[Finding]:
    """Report each part of the library that should be in the catalog, but could not be read."""
    for gap in dict.fromkeys(catalog.gaps):
        yield Finding(settings.locate(gap.configured), gap.cause, gap.fix)


def needless_exemptions(catalog: Catalog, own: CatalogSettings) -> list[str]:
    """Return the entries of `known` that exempt nothing in the catalog."""
    return [x for x in own.known if all(claim.is_proven for claim in catalog.claims_named(x))]


def outdated_names(
    catalog: Catalog, settings: Settings, own: CatalogSettings, needless: Collection[str]
) -> Iterator[Finding]:
    """Report the exemptions in `needless`, and areas that name nothing."""
    for name in needless:
        is_there = bool(catalog.claims_named(name))
        state = "is now proven" if is_there else f"is gone{did_you_mean(name, catalog.paths)}"
        yield Finding(settings.locate(name), f"`{name}` {state}", "remove it from `known`")
    modules = {row.symbol.module for row in catalog.rows.values()}
    for name in (name for names in own.areas.values() for name in names):
        is_module = any(f"{module}.".startswith(f"{name}.") for module in modules)
        if not is_module and catalog.aliases.get(name, name) not in catalog.rows:
            cause = f"`areas` names `{name}`, which holds no catalogued symbol"
            yield Finding(
                settings.locate(name), cause + did_you_mean(name, {*catalog.rows, *modules})
            )


def broken_removals(
    catalog: Catalog, settings: Settings, own: CatalogSettings
) -> Iterator[Finding]:
    """Report a removed name that is still there, or that sends users to something unproven."""
    where = settings.locate(own.removed)
    for removal in catalog.removals:
        if removal.still_imports:
            cause = f"`{removal.path}` is listed as removed, but still imports"
            yield Finding(where, cause, f"delete it, or take it out of `{own.removed}`")
        for name in removal.use:
            claims = catalog.claims_named(name)
            opening = f"the removed `{removal.path}` sends users to `{name}`"
            if not claims:
                hint = did_you_mean(name, {*catalog.rows, *catalog.paths})
                fix = "correct the name, or add it to `symbols`"
                yield Finding(where, f"{opening}, which is not in the catalog{hint}", fix)
            elif unproven := next((claim for claim in claims if not claim.is_proven), None):
                state, fix = describe(unproven)
                subject = "which" if len(claims) == 1 else f"whose `{unproven.path}`"
                yield Finding(where, f"{opening}, {subject} {state}", fix)
