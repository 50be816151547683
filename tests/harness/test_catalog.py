"""The generated files, and the drift that `check` reports."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from docwire.catalog.stored import stored_claims
from docwire.options.model import Target
from docwire.project.layout import Project

STORED = Path(__file__).parent / "stored"
LIBRARY = '''
    from dataclasses import dataclass, field

    REMOVED = {"shop.Again": {"use": "shop.Retry.times", "since": "0.2", "note": "<b>Merged</b>"}}

    class Annotation: ...

    @dataclass(frozen=True)
    class Backoff(Annotation):
        step: int = 0

    @dataclass(frozen=True, slots=True)
    class Retry(Annotation):
        """Tries <script>alert(1)</script> | *again* [x](y) {: .z} with `a | b`."""

        times: int = 1
        """How many tries,
        in all."""
        backoff: Backoff | None = None
        jitter: frozenset = frozenset({"b", "a", "c"})

        def __call__(self, function):
            step = self.backoff.step if self.backoff else 0
            return lambda: [function(n * step) for n in range(self.times)]
'''
GUIDE = """
    # Guide

    !!! note

        <!-- members: shop.Retry -->
        <!-- /members -->

    ## Retrying

    ```python {.contract requires="pytest"}
    from shop import Backoff, Retry

    assert Retry(3, Backoff(5), jitter={1})(lambda ms: ms)() == [0, 5, 10]
    ```
"""
CATALOG = """
    [tool.docwire.catalog]
    page = "docs/reference/status.md"
    data = "docs/reference/status.json"
    subclasses-of = ["shop.Annotation"]
    removed = "shop.REMOVED"
    areas = { "Trying <again>" = ["shop.Retry"] }
"""
SITE = """
    site_name: Shop
    validation: {anchors: warn}
    markdown_extensions: [admonition, attr_list, pymdownx.superfences]
"""


def lay_out(sample, extra=""):
    sample.configure(CATALOG + extra)
    sample.write("shop.py", LIBRARY)
    sample.write("docs/guide.md", GUIDE)
    sample.write("mkdocs.yml", SITE)
    return sample


def files(sample):
    return {file: file.read_bytes() for file in sample.root.glob("docs/**/*.*")}


@pytest.fixture(scope="module")
def published(shared_sample):
    lay_out(
        shared_sample,
        '    known = { "shop.Retry.jitter" = "Planned <soon>." }\n    require = "wired"',
    )
    assert shared_sample.docwire("update").code == 0
    return shared_sample


def test_the_data_file_is_schema_1(published):
    stored = json.loads((STORED / "catalog-schema-1-with-details.json").read_text())

    assert json.loads(published.read("docs/reference/status.json")) == stored


def test_a_file_from_before_there_were_details_opens_and_update_brings_it_up_to_date(sample):
    lay_out(sample).docwire("update")
    current = sample.read("docs/reference/status.json")
    sample.write("docs/reference/status.json", (STORED / "catalog-schema-1.json").read_bytes())
    (sample.root / "docs/reference/status.md").unlink()
    sample.replace("docs/guide.md", '"pytest"', '"absent-package"')
    assert re.search("would lose the proof of .*shop.Backoff.step", sample.docwire("update").output)
    sample.replace("docs/guide.md", '"absent-package"', '"pytest"')

    checked = sample.docwire("check")
    sample.docwire("update")

    assert re.search(r"(?s)status.json:\d+: the catalog is stale.*`docwire update`", checked.output)
    assert sample.read("docs/reference/status.json") == current


@pytest.mark.parametrize(
    "files", ['page = "docs/status.md"\ndata = "status.json"', 'page = "s.md"', ""]
)
@pytest.mark.slow
def test_a_move_between_acts_and_unchanged_fails_no_check_but_is_written(sample, files):
    sample.configure(f'[tool.docwire.catalog]\nsymbols = ["lib.f"]\n{files}')
    sample.write(
        "lib.py", "import os\ndef f(x=0):\n    if x and os.getenv('LOUD'):\n        print(x)"
    )
    sample.contract("page", "import lib\nlib.f(x=1)")
    sample.write("docs/table.md", "<!-- members: lib.f -->\n<!-- /members -->\n")
    quiet, loud = {"LOUD": ""}, {"LOUD": "1"}

    for before, after, label in [(quiet, loud, "No change in its"), (loud, quiet, "Acts, not")]:
        sample.docwire("update", env=before)
        assert label in sample.read("docs/table.md")
        assert (done := sample.docwire("check", env=after)).code == 0, done.output


def test_an_exemption_that_only_the_audit_needs_is_kept(sample):
    sample.configure(
        '[tool.docwire.catalog]\nsymbols = ["lib.f"]\nknown = { "lib.g.unused" = "Planned." }'
    )
    sample.write("lib.py", "def f(x=0):\n    return x\ndef g(a, unused=1):\n    return a + 1\n")
    sample.contract("page", "import lib\nassert lib.f(x=1) == 1")

    assert (done := sample.docwire("check")).code == 0, done.output


def test_a_member_table_is_written_inside_its_container(published):
    assert (
        "    | `times` | `int` | `1` | How many tries, in all. | [Proven](guide.md#retrying) |\n"
    ) in published.read("docs/guide.md")
    assert (
        "|\n\n    - <small>Without `times`, `assert Retry(3, Backoff(5), jitter={1})(lambda ms: ms)() "
        "== [0, 5, 10]` fails with AssertionError.</small>\n"
    ) in published.read("docs/guide.md")
    assert "`{'a', 'b', 'c'}`" in published.read("docs/guide.md")


def test_the_page_opens_with_its_scope_and_what_is_not_wired(published):
    page = published.read("docs/reference/status.md")
    _, scope, not_wired, first_area, *_ = page.split("\n## ")

    assert "- Every public subclass of `shop.Annotation`." in scope
    assert re.search(
        r"\[`Retry`\]\(#retry\).*Partial.* Ignored by the library: `jitter`", not_wired
    )
    assert "Backoff" not in not_wired
    assert first_area.startswith("Trying")


def test_a_proof_leads_to_its_very_example_and_is_counted_on_the_badge(sample):
    lay_out(sample, '    badge = "docs/badge.svg"')
    sample.replace("mkdocs.yml", "attr_list", "attr_list, docwire: {marks: true}")
    sample.replace("pyproject.toml", "data = ", "# data = ")
    earlier = "```python {.contract}\nassert 1\n```\n\n"
    sample.replace("docs/guide.md", "## Retrying\n\n", f"## Retrying\n\n{earlier}")
    sample.replace("docs/guide.md", "10]\n", '10], "</small> | Proven | `"\n')

    assert sample.docwire("update").code == 0
    assert sample.run("mkdocs", "build", "--strict").code == 0

    assert "(../guide.md#retrying " in sample.read("docs/reference/status.md")
    page, guide = (sample.read(f"site/{each}/index.html") for each in ("reference/status", "guide"))
    line = re.search(r'<a href="../../guide/#(retrying-example-2-\w+)">Proven</a>', page)[1]
    assert "assert" in guide.partition(f'id="{line}"')[2].partition("\n")[0]
    assert guide.count("<small>") == guide.count("</small>") > 0
    assert 'src="../../badge.svg"' in page
    badge = ElementTree.fromstring(sample.read("docs/badge.svg"))
    assert badge.findtext("{*}title") == "options proven: 3 of 4"
    project = Project.around(sample.root)
    stored = stored_claims(project, project.settings.catalog, [])
    assert stored[Target("shop.Retry", "times")][:2] == ("asserted", "docs/guide.md#retrying")
    assert stored[Target("shop.Retry", "times")].statement.endswith('"</small> | Proven | `"')


def test_the_site_builds_with_every_link_whole_and_text_as_text(published):
    assert published.run("mkdocs", "build", "--strict").code == 0

    page = published.read("site/reference/status/index.html")
    cells = [
        re.sub(r"&#(\d+);", lambda m: f"⟨{chr(int(m[1]))}⟩", each)
        for each in re.findall("<td>(.*)</td>", page)
    ]
    assert "<script>alert" not in page
    assert "<b>" not in page
    assert any(
        re.search(r"alert\(1\).*⟨\|⟩ ⟨\*⟩again.* with <code>a ⟨\|⟩ b</code>\.$", each)
        for each in cells
    )
    assert "Known: Planned ⟨<⟩soon⟨>⟩." in cells
    assert '<a href="../../guide/#retrying">Proven</a>' in cells


@pytest.mark.parametrize(
    "arguments",
    [["-j", "1"], ["--", "--tx", "popen//id=one", "--tx", "popen//id=two"]],
    ids=["one", "gateways"],
)
def test_check_agrees_however_the_work_is_shared_and_edits_nothing(published, arguments):
    before = files(published)

    done = published.docwire("check", *arguments, env={"PYTHONHASHSEED": str(len(arguments))})

    assert (done.code, "Catalog: 1 nested-wired, 1 partial." in done.output) == (0, True), (
        done.output
    )
    assert files(published) == before


@pytest.mark.parametrize("arguments", [["docs/guide.md"], ["--", "-k", "nothing"]])
def test_a_part_of_the_site_leaves_the_catalog_out(published, arguments):
    assert "The catalog was left out" in published.docwire("check", *arguments).output


def test_cutting_the_code_is_a_regression_and_shows_a_diff(sample):
    lay_out(sample).docwire("update")
    sample.replace("shop.py", "range(self.times)", "range(3)")

    done = sample.docwire("check", env={"GITHUB_ACTIONS": "true"})

    assert done.code == 1
    assert "+| `times` | [Ignored by the library](../guide.md#retrying) |" in done.output
    assert "docs/guide.md:5: the member table of `shop.Retry` is stale" in done.output
    assert re.search(
        r"::error file=docs/reference/status.md,line=\d+::.*%0Amend or accept", done.output
    )
    assert "regression: `shop.Retry.times` has lost its proof and is now ignored" in done.output
    assert (
        "the removed `shop.Again` sends users to `shop.Retry.times`, which has no effect"
        in done.output
    )


@pytest.mark.parametrize("kept", [pytest.param("page", marks=pytest.mark.slow), "data"])
def test_a_missing_requirement_is_named_and_loses_no_proof(sample, kept):
    lay_out(sample)
    for key in {"page", "data"} - {kept}:
        sample.replace("pyproject.toml", f"{key} = ", f"# {key} = ")
    sample.docwire("update")
    sample.replace("docs/guide.md", '"pytest"', '"absent-package"')
    before = files(sample)

    checked, updated = sample.docwire("check"), sample.docwire("update")

    assert re.search(
        r"stale: docs/guide.md:\d+ was skipped \(requires absent-package", checked.output
    )
    assert updated.code == 1
    assert re.search("would lose the proof of .*shop.Retry.times", updated.output)
    assert files(sample) == before


def test_no_catalog_is_written_while_a_contract_fails(sample):
    lay_out(sample).replace("docs/guide.md", "[0, 5, 10]", "[]")

    assert sample.docwire("update").code == 1
    assert not (sample.root / "docs/reference").exists()
    assert sample.docwire("status").code == 0


def test_every_drift_that_update_cannot_mend(sample):
    lay_out(
        sample,
        '    require = "wired"\n    known = { "shop.Retry.times" = "Old.", "shop.Gone" = "Old." }',
    )
    sample.replace("pyproject.toml", '["shop.Retry"]', '["shop.Rerty"]')
    sample.replace(
        "shop.py", "REMOVED = {", 'REMOVED = {"shop.Annotation": {"use": ["shop.Nowhere"]}, '
    )
    sample.write(
        "docs/notes.md",
        """
        Fine: `@Retry`, `@Retry.times`, `@Retry(times=f(x=1), backoff=Backoff(step=2))`, `@other.x`.
        Wrong: `@Again`, `@shop.Retry.tiems`
        and `@Retry(backoff=Backoff(stpe=…))`.

        <!-- docwire: ignore -->
        | Old |
        | --- |
        | `@Again` |

        - Once more, `@Again(n=1)`.

        <!-- members: shop.Retyr -->
        <!-- /members -->

        <!-- members: shop.Backoff -->

        Prose that must survive.

        <!-- members: shop.Backoff -->
        <!-- /members -->
        """,
    )
    sample.docwire("update")

    done = sample.docwire("check")

    assert "Prose that must survive." in sample.read("docs/notes.md")
    assert re.findall(r"(?m)^\S+:\d+: .*", done.output) == [
        "docs/guide.md:20: `shop.Retry.jitter` has no effect: docs/guide.md#retrying sets it, but the library never uses it",
        "docs/notes.md:2: `@Again` was removed",
        "docs/notes.md:2: `@shop.Retry` has no option `tiems` (did you mean `times`?)",
        "docs/notes.md:3: `@Backoff` has no option `stpe` (did you mean `step`?)",
        "docs/notes.md:10: `@Again` was removed",
        "docs/notes.md:12: `shop.Retyr` is not in the catalog (did you mean `shop.Retry`?)",
        "docs/notes.md:15: this member table is never closed",
        "pyproject.toml:6: `shop.Annotation` is listed as removed, but still imports",
        "pyproject.toml:6: the removed `shop.Annotation` sends users to `shop.Nowhere`, which is not in the catalog (did you mean `shop.Retry`?)",
        "pyproject.toml:7: `areas` names `shop.Rerty`, which holds no catalogued symbol (did you mean `shop.Retry`?)",
        "pyproject.toml:9: `shop.Gone` is gone",
        "pyproject.toml:9: `shop.Retry.times` is now proven",
    ]


def test_a_subclass_that_nothing_imports_is_catalogued_under_its_public_name(sample):
    sample.configure(
        '[tool.docwire.catalog]\nsubclasses-of = ["lib.Base"]\nignore = ["lib.A.func"]'
    )
    sample.write(
        "lib/__init__.py", "from lib.base import Base\nfrom lib.a import A\n__all__ = ['A']"
    )
    sample.write("lib/base.py", "class Base: ...\nclass _Helper(Base): ...")
    sample.write(
        "lib/a.py",
        "from lib.base import Base\nclass A(Base):\n    def __init__(self, func, x): ...",
    )
    sample.write("lib/late.py", "from lib.base import Base\nclass Late(Base): ...")

    assert sample.verdicts() == dict.fromkeys(["lib.A", "lib.A.x", "lib.late.Late"], "unverified")


def test_a_symbol_that_does_not_import_is_a_configuration_error(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["json.lodas"]')
    sample.contract("page", "assert 1")

    done = sample.docwire("check")

    assert (done.code, "pyproject.toml:3: `symbols` names `json.lodas`" in done.output) == (2, True)


def test_a_proven_member_is_not_knocked_out_again_nor_the_library_imported_again(sample, tally):
    sample.configure(f'[tool.docwire.catalog]\nsymbols = ["lib.f"]\n{tally.allow}')
    sample.write(
        "lib.py", f"{tally.client}note('import')\ndef f(x=0):\n    note(x)\n    return x\n"
    )
    for value in (1, 2, 3):
        sample.contract(f"page{value}", f"from lib import f\nassert f(x={value}) == {value}")

    sample.verdicts("-j", "1")

    assert " ".join(tally.words["lib"]) == "import 1 import 2 import 3 import 1 2 3 0 1 0"
