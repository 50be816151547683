"""The catalog as data: a JSON document or, where a project has none, comments in its pages."""

import json
import re
from typing import Any

from docwire.catalog.model import Catalog, Claim, Row
from docwire.measure.evidence import Injection

SCHEMA = 1
COMMENT = re.compile(r"<!-- verdicts: (\{.*\}) -->")
"""Holds the symbols of a page's section or of a member table, as the document does."""

# These could end the comment, or mean something to a Markdown extension or to a template engine.
_SPECIAL = re.compile(r"[<>&|`]|-(?=-)|\{(?=[{%#])")


def render_json(catalog: Catalog) -> str:
    """Return the document that `status --json` prints and the `data` file holds."""
    document: dict[str, Any] = {
        "schema": SCHEMA,
        "symbols": {path: _row(row) for path, row in catalog.rows.items()},
    }
    if catalog.removals:
        document["removed"] = {
            removal.path: _filled(use=removal.use, since=removal.since, note=removal.note)
            for removal in catalog.removals
        }
    return json.dumps(document, indent=2, ensure_ascii=False)


def render_comment(row: Row) -> str:
    """Return a symbol's verdicts as an HTML comment of one line."""
    text = json.dumps({row.symbol.path: _row(row)}, separators=(",", ":"))
    escaped = _SPECIAL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return f"<!-- verdicts: {escaped} -->"


def _row(row: Row) -> dict[str, Any]:
    return {
        "status": row.status,
        **_filled(open=row.symbol.is_open, itself=row.itself and _claim(row.itself)),
        "members": {member.name: _claim(claim) for member, claim in row.members.items()},
    }


def _claim(claim: Claim) -> dict[str, Any]:
    injection = claim.injection
    return _filled(
        verdict=claim.verdict,
        detail=claim.detail,
        evidence=claim.link,
        indirect=claim.is_indirect,
        statement=claim.statement,
        error=claim.error,
        reason=claim.explanation,
        reason_code=claim.reason,
        injected=injection and injection.value,
        effect=injection and _effect(injection),
        findings=claim.listed_findings,
        known=claim.exemption,
        values={label: _claim(each) for label, each in claim.values.items()},
    )


def _effect(injection: Injection) -> dict[str, Any]:
    return _filled(**injection._replace(value="")._asdict())


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
