import pytest


def including(target):
    return f'Text.\n\n```python {{.contract}}\n--8<-- "{target}"\n```\n'


def test_included_lines_keep_their_origin(sample):
    sample.write("a.py", "\ufeffone = 1\r\ntwo = 2\r\n".encode())

    (contract,) = sample.page(including("a.py:2:2")).contracts

    assert contract.code == (("a.py", 2, "two = 2"),)


def test_included_markdown_brings_its_contracts(sample):
    sample.write("part.md", "Text.\n\n```python {.contract}\nassert 1\n```\n")

    (contract,) = sample.page('!!! note\n\n    --8<-- "part.md"\n').contracts

    assert (contract.page, contract.where) == ("docs/page.md", ("part.md", 3))


@pytest.mark.parametrize(
    ("target", "where", "words"),
    [
        ("gone.py", "docs/page.md:4", "does not exist"),
        ("a.py:nowhere", "docs/page.md:4", "no section `nowhere`"),
        ("a.py:40:50", "docs/page.md:4", "no lines"),
        ("https://example.com/a.py", "docs/page.md:4", "URL"),
        ("../outside.py", "docs/page.md:4", "outside the project"),
        ("link.py", "docs/page.md:4", "outside the project"),
        ("loop.py", "loop.py:2", "cycle"),
        ("bomb0.py", "bomb", "more than"),
    ],
)
def test_an_include_that_cannot_be_expanded_is_a_finding(sample, target, where, words):
    sample.write("a.py", "x = 1\n")
    sample.write("loop.py", 'x = 1\n--8<-- "loop.py"\n')
    (sample.root / "link.py").symlink_to(__file__)
    for level in range(12):
        sample.write(f"bomb{level}.py", f'--8<-- "bomb{level + 1}.py"\n' * 9 * (level < 11))

    (finding,) = sample.page(including(target)).findings

    assert str(finding.where).startswith(where)
    assert words in finding.cause


def test_a_missing_include_between_fences_is_a_finding_too(sample):
    (finding,) = sample.page('--8<-- "gone.md"\n').findings

    assert str(finding).startswith("docs/page.md:1: the include `gone.md` does not exist")


@pytest.mark.parametrize("comment", ["contract", "java-contract"])
def test_a_mirror_with_no_runner_is_only_compared(sample, comment):
    sample.write("src/A.java", b"class A {\r\n\tint a;\r\n}\r\n")
    text = f"<!-- {comment}: src/A.java -->\n```java\nclass A {{\n\tint a;\n}}\n```\n"

    assert sample.page(text.encode()).findings == ()
    (finding,) = sample.page(text.replace("int", "long").encode()).findings
    assert "differs from src/A.java" in finding.cause
    assert "-\tlong a;\n+\tint a;" in finding.detail


@pytest.mark.parametrize(
    ("path", "words"), [("gone.py", "does not exist"), ("/etc/hosts", "outside"), ("", "not exist")]
)
def test_a_mirror_needs_a_file_in_the_project(sample, path, words):
    (finding,) = sample.page(f"<!-- contract: {path} -->\n```python\nx\n```\n").findings

    assert words in finding.cause
