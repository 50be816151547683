"""`docwire update --add-output` writes output that is true on every run, and no other."""

import pytest

ADDED = {
    "plain": ("print(1)\nx = 2\nprint(x)", "print(1)\n#> 1\nx = 2\nprint(x)\n#> 2"),
    "loop": ("for n in 1, 2:\n    print(n)", "for n in 1, 2:\n    print(n)\n#> 1\n#> 2"),
    "function": ("def f():\n    print('a')\nf()", "def f():\n    print('a')\nf()\n#> a"),
    "nested": (
        "if True:\n    print(\n        1\n    )",
        "if True:\n    print(\n        1\n    )\n    #> 1",
    ),
    "child": (
        "import os\nos.system('echo a')\nx = 1",
        "import os\nos.system('echo a')\n#> a\nx = 1",
    ),
    "fence": ("print('`' * 3)", "print('`' * 3)\n#> ```"),
    "silent": ("x = 1", "x = 1"),
}
SKIPPED = {
    "random": ("import random\nprint(1)\nprint(random.random())", "differs between runs"),
    "set": ("print({'a', 'b'})", "differs between runs"),
    "address": ("print(object())", "memory address"),
    "path": ("import os\nprint(os.getcwd())", "path on this machine"),
    "date": ("import datetime\nprint(datetime.date.today())", "today's date"),
    "long": ("print('a\\n' * 200)", "more than 100 lines"),
}


def fenced(code):
    return f"```python {{.contract }}\n{code}\n```\n"


@pytest.fixture(scope="module")
def done(shared_sample):
    for name, (code, _) in (ADDED | SKIPPED).items():
        shared_sample.contract(name, code)
    return shared_sample.docwire("update", "--add-output", "-j", "1")


@pytest.mark.parametrize("name", ADDED)
def test_output_is_written_below_the_statement_that_printed_it(shared_sample, done, name):
    assert done.code == 0, done.output
    assert shared_sample.read(f"docs/{name}.md") == fenced(ADDED[name][1])


@pytest.mark.parametrize("name", SKIPPED)
def test_output_that_would_not_stay_true_is_not_written(shared_sample, done, name):
    code, reason = SKIPPED[name]
    (note,) = (line for line in done.stdout.splitlines() if line.startswith(f"docs/{name}.md:1:"))

    assert reason in note
    assert shared_sample.read(f"docs/{name}.md") == fenced(code)


def test_added_output_proves_an_option(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["shop.repeat"]\ndata = "status.json"')
    sample.write("shop.py", "def repeat(text, times=1):\n    return text * times\n")
    sample.contract("page", 'import shop\nprint(shop.repeat("a", times=2))')

    assert sample.docwire("update", "--add-output", "-j", "1").code == 0

    assert sample.verdicts("-j", "1")["shop.repeat.times"] == "proven"


def test_it_is_refused_when_output_is_not_checked(sample):
    sample.configure("check-output = false")

    done = sample.docwire("update", "--add-output")

    assert (done.code, "pyproject.toml:2: `check-output` is off" in done.output) == (2, True)
