"""Which example is the evidence, and what is out of a trial's reach."""

import sys

import pytest

LIBRARY = """
    def pad(text, width=0, fill=" "):
        if not text:
            return ""
        return text.ljust(width, fill)
"""


def block(code, options=""):
    return f"```python {{.contract {options}}}\nfrom lib import pad\n{code}\n```\n"


@pytest.fixture
def project(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib.pad"]\nignore = ["lib.pad.text"]')
    sample.write("lib.py", LIBRARY)
    sample.write("helper.py", "import lib\ndef dotted(): return lib.pad('a', 2, '.')\n")
    return sample


def test_the_section_with_the_table_comes_first_then_contracts_that_name_the_option(project):
    helper = block("import helper\nassert helper.dotted() == 'a.'")
    table = "<!-- members: lib.pad -->\n<!-- /members -->\n\n"
    tour = block("assert pad('a', width=2, fill='-') == 'a-'")
    own = block("assert pad('a', width=3) == 'a  '")
    project.write("docs/page.md", f"# Helper\n{helper}# Tour\n{tour}# Pad\n{table}{own}")

    claims = project.claims()

    assert claims["lib.pad.width"]["evidence"] == "docs/page.md#pad"
    assert claims["lib.pad.fill"]["evidence"] == "docs/page.md#tour"


def test_a_weak_example_is_reported_although_a_helpers_call_proves_the_option(project):
    project.write("docs/a.md", block("assert pad('', width=3) == ''"))
    project.write("docs/b.md", block("import helper\nassert helper.dotted() == 'a.'"))

    lines = project.docwire("status").stdout.splitlines()

    assert "lib.pad  wired           2 of 2" in lines
    assert lines[lines.index("  lib.pad.width acts in docs/b.md,") + 1] == (
        "    but docs/a.md runs the same without it"
    )


def test_the_blocks_before_a_failure_count_and_those_after_it_do_not(project):
    codes = ("assert pad('a', width=2) == 'a '", "assert 0", "assert pad('a', 2, '.') == 'a.'")
    project.write("docs/page.md", "\n".join(block(code, "group=g") for code in codes))

    claims = project.claims()

    assert [claims[f"lib.pad.{name}"]["detail"] for name in ("width", "fill")] == [
        "asserted",
        "unset",
    ]


def test_every_variant_of_a_parametrised_contract_is_evidence(project):
    fixture = "@pytest.fixture(params=['', 'a'])\ndef text(request): return request.param"
    project.write("conftest.py", f"import pytest\n{fixture}")
    project.write("docs/page.md", block("assert len(pad(text, 2)) != 1", "fixtures=text"))

    assert project.claims()["lib.pad.width"]["verdict"] == "proven"


def test_a_value_that_is_cached_before_the_fork_is_not_accused(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib.setup"]')
    sample.write("lib.py", "state = {}\ndef setup(size=1): state.setdefault('size', size * 2)")
    sample.write("conftest.py", "import lib\nlib.setup(size=4)")
    sample.contract("page", "import lib\nlib.setup(size=4)\nassert lib.state['size'] == 8")

    assert "before the trial begins" in sample.claims()["lib.setup.size"]["reason"]


def test_a_thread_that_was_started_on_import_is_named_as_the_obstacle(sample):
    sample.configure('timeout = 1\n[tool.docwire.catalog]\nsymbols = ["lib.ask"]')
    sample.write(
        "lib.py",
        """
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(1)
        pool.submit(int).result()

        def ask(n=0):
            return pool.submit(abs, n).result()
        """,
    )
    sample.contract("page", "import lib\nassert lib.ask(n=-3) == 3")

    assert "thread that was started on import" in sample.claims()["lib.ask.n"]["reason"]


def test_measuring_works_beside_another_tracer_unless_an_example_displaces_ours(project):
    project.write("conftest.py", "import sys\nsys.settrace(lambda *_: None)")
    project.write("docs/a.md", block("assert pad('a', width=2) == 'a '"))
    debugged = "import sys\nmade = pad('a', 1, fill='.')\nsys.settrace(None)"
    project.write("docs/b.md", block(debugged))

    claims = project.claims()

    assert claims["lib.pad.width"]["verdict"] == "proven"
    is_lost = sys.version_info < (3, 12)
    assert claims["lib.pad.fill"]["detail"] == ("unusable" if is_lost else "unchanged")


def test_an_option_counts_wherever_a_tests_setup_sets_it(sample):
    places = ("package", "module", "fixture", "late_fixture")
    options = ", ".join(f"{each}=0" for each in places)
    sample.write("lib.py", f"def total({options}):\n    return {' + '.join(places)}\n")
    sample.write(
        "tests/old/__init__.py",
        "import lib\nfound = []\ndef setup_module():\n    found[:] = [lib.total(package=1)]\n",
    )
    sample.write("tests/old/test_old.py", "from . import found\ndef test_it(): assert found[0]\n")
    sample.write(
        "tests/test_new.py",
        """
        import lib, pytest

        def setup_module(module):
            module.found = lib.total(module=1)

        @pytest.fixture
        def early():
            yield lib.total(fixture=1)

        @pytest.fixture
        def late():
            return lib.total(late_fixture=1)

        def test_it(early, request):
            assert found and early and request.getfixturevalue("late")
        """,
    )

    verdicts = sample.verdicts("--package", "lib", "--tests", "tests")

    assert [x for x in places if verdicts[f"lib.total.{x}"] == "proven"] == list(places)
