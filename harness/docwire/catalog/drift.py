"""Where the configuration or the table of removed names says more than was measured."""

from collections.abc import Iterator, Mapping

from docwire.catalog.advice import describe
from docwire.catalog.model import Catalog
from docwire.findings import Finding, Location, did_you_mean
from docwire.project.settings import CatalogSettings, Settings


def unmet_requirement(
    catalog: Catalog, settings: Settings, own: CatalogSettings, places: Mapping[str, Location]
) -> Iterator[Finding]:
    """Under `require = "wired"`, report what is neither proven nor exempt."""
    for claim in catalog.claims.values() if own.require == "wired" else ():
        if not claim.is_proven and not claim.exemption:
            state, fix = describe(claim)
            where = places.get(claim.link) or settings.locate("require")
            yield Finding(where, f"`{claim.path}` {state}", fix)


def outdated_names(catalog: Catalog, settings: Settings, own: CatalogSettings) -> Iterator[Finding]:
    """Report exemptions that are no longer needed, and areas that name nothing."""
    for name in own.known:
        claims = catalog.claims_named(name)
        if all(claim.is_proven for claim in claims):
            state = "is now proven" if claims else f"is gone{did_you_mean(name, catalog.claims)}"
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
                hint = did_you_mean(name, {*catalog.rows, *catalog.claims})
                fix = "correct the name, or add it to `symbols`"
                yield Finding(where, f"{opening}, which is not in the catalog{hint}", fix)
            elif unproven := next((claim for claim in claims if not claim.is_proven), None):
                state, fix = describe(unproven)
                subject = "which" if len(claims) == 1 else f"whose `{unproven.path}`"
                yield Finding(where, f"{opening}, {subject} {state}", fix)
