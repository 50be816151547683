"""What `update` stores, and what it will not overwrite."""

import pytest

LIBRARY = "def f(x=0, y=0):\n    return x + y\n\ndef loud(f):\n    return lambda: f().upper()\n"


def test_update_overwrites_only_what_it_generated(sample):
    files = {"page": "docs/status.md", "data": "package.json", "badge": "logo.svg"}
    keys = "".join(f'{key} = "{path}"\n' for key, path in files.items())
    sample.configure(f'[tool.docwire.catalog]\nsymbols = ["lib.f"]\n{keys}')
    sample.write("lib.py", LIBRARY)
    sample.contract("page", "import lib\nassert lib.f(x=1) == 1")
    for path in files.values():
        sample.write(path, "precious")

    done = sample.docwire("update")

    assert (done.code, {sample.read(path) for path in files.values()}) == (1, {"precious"})
    for key, path in files.items():
        assert f"{path}:1: `{key}` names this file, but docwire did not generate it" in done.output


@pytest.mark.slow
def test_a_reason_in_other_words_is_not_stale_but_another_reason_is(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib.f"]\npage = "status.md"')
    sample.write("lib.py", LIBRARY)
    sample.contract("page", "import lib\nassert lib.f(x=1) == 1")
    sample.docwire("update")
    sample.replace("status.md", "passing example sets it", "one sets it")

    assert sample.docwire("check").code == 0
    sample.replace("status.md", "not_set", "not_reached")
    assert sample.docwire("check").code == 1


def test_a_table_alone_keeps_the_proof_of_a_symbol_without_options(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib.loud"]')
    sample.write("lib.py", LIBRARY)
    sample.write("docs/table.md", "> <!-- members: lib.loud -->\n> <!-- /members -->\n")
    code = "from lib import loud\n@loud\ndef hi(): return 'a-->'\nassert hi() == 'A-->'"
    sample.contract("page", code, 'requires="pytest"')
    sample.docwire("update")
    table = sample.read("docs/table.md")
    sample.replace("docs/page.md", "pytest", "absent-package")

    done = sample.docwire("update")

    assert "would lose the proof of lib.loud" in done.output
    assert (sample.read("docs/table.md"), table.splitlines()[-2].count("-->")) == (table, 1)


def test_a_method_is_stored_under_its_class_although_it_has_an_alias(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib.Till.open"]')
    sample.write("lib.py", "class Till:\n    def open(self, cash=0): ...\nf = Till.open\n")

    assert list(sample.verdicts()) == ["lib.Till.open", "lib.Till.open.cash"]


def test_an_option_and_a_method_of_one_name_keep_their_own_verdicts(sample):
    sample.configure('[tool.docwire.catalog]\ndata = "status.json"\npackages = ["lib"]')
    sample.write(
        "lib.py",
        """
        class Till:
            def __init__(self, tax=0):
                self._rate = tax

            def total(self):
                return 9 + self._rate

            def tax(self, digits=2):
                return round(self._rate, digits)
        """,
    )
    sample.contract("page", "from lib import Till\nassert Till(tax=1).total() == 10")
    assert sample.docwire("update").code == 0

    sample.replace("docs/page.md", "assert ", "")

    assert "regression: `lib.Till.tax` has lost its proof" in sample.docwire("check").stdout


@pytest.mark.parametrize("known", ["", '"lib.Till.tax" = "It is not built yet."'])
def test_a_proven_method_does_not_hide_an_ignored_option_of_its_name(sample, known):
    sample.configure(
        '[tool.docwire.catalog]\ndata = "status.json"\nrequire = "wired"\n'
        f'symbols = ["lib.Till", "lib.Till.tax"]\n[tool.docwire.catalog.known]\n{known}'
    )
    sample.write(
        "lib.py",
        """
        class Till:
            def __init__(self, tax=0):
                self._rate = tax

            def tax(self):
                return 7
        """,
    )
    sample.contract("page", "from lib import Till\nassert Till().tax() == 7")
    sample.docwire("update")

    checked = sample.docwire("check")

    assert ("`lib.Till.tax` has no effect" in checked.stdout) == (not known)
    assert checked.code == (0 if known else 1)
