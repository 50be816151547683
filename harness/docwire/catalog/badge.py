"""A badge for a README, which counts the proven options."""

from docwire.catalog.model import Catalog

_LABEL = "options proven"
_LETTER_WIDTH = 6.5
_MARGIN = 6


def count_proven(catalog: Catalog) -> tuple[int, int]:
    """Return how many members are proven, and how many there are."""
    members = [claim for row in catalog.rows.values() for claim in row.members.values()]
    return sum(claim.is_proven for claim in members), len(members)


def render_badge(catalog: Catalog) -> list[str]:
    """Return the lines of an SVG image."""
    proven, total = count_proven(catalog)
    colour = "#2e8540" if proven == total else "#a86500" if proven else "#c62f2f"
    count = f"{proven} of {total}"
    left, right = (round(len(text) * _LETTER_WIDTH) + 2 * _MARGIN for text in (_LABEL, count))
    return [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">',
        f"  <title>{_LABEL}: {count}</title>",
        f'  <rect width="{left}" height="20" fill="#555"/>',
        f'  <rect x="{left}" width="{right}" height="20" fill="{colour}"/>',
        '  <g fill="#fff" font-family="Verdana,sans-serif" font-size="11" text-anchor="middle">',
        f'    <text x="{left // 2}" y="14">{_LABEL}</text>',
        f'    <text x="{left + right // 2}" y="14">{count}</text>',
        "  </g>",
        "</svg>",
    ]
