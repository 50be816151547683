"""Which contracts stand in the section that holds a member table."""

from docwire.catalog.generated import tables_by_section


def block(name):
    return f"```python {{.contract #{name}}}\nassert 1\n```\n\n"


def table(symbol):
    return f"<!-- members: {symbol} -->\n<!-- /members -->\n\n"


def test_a_section_takes_in_its_subsections_and_ends_at_a_sibling(sample):
    page = sample.page(
        f"# Shop\n\n{block('intro')}## Till\n\n{block('above')}{table('shop.Till')}"
        f"### Refunds\n\n{block('below')}Shelf\n-----\n\n{table('shop.Shelf')}{block('other')}"
    )
    assert tables_by_section([page]) == {
        "shop.Till": {"docs/page.md::above", "docs/page.md::below"},
        "shop.Shelf": {"docs/page.md::other"},
    }


def test_a_table_above_every_heading_has_the_whole_page(sample):
    page = sample.page(f"{table('shop.Till')}# Use\n\n{block('use')}")
    assert tables_by_section([page]) == {"shop.Till": {"docs/page.md::use"}}
