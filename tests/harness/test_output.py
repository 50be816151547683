"""A contract's output is what a reader who ran it would see, and it stays text of a bounded size."""

import re

import pytest

TILL = """
    import logging, sys

    log = logging.getLogger("till")
    log.addHandler(logging.StreamHandler(sys.stdout))
    log.setLevel("INFO")
    log.propagate = False
"""
BLOCKS = [
    'import till\ntill.log.info("one")\n#> one',
    'import till\ntill.log.info("two")\n#> two',
    *[
        f"""
        import logging, sys
        logging.basicConfig(stream=sys.stdout, level="INFO", format="{prefix} %(message)s")
        logging.info("on")
        #> {prefix} on
        """
        for prefix in ("kettle", "oven")
    ],
    """
    import logging
    print("opening")
    #> opening
    logging.getLogger("shop").warning("on standard error, so it may be left out")
    logging.getLogger("shop").warning("or shown")
    #> or shown
    print("closing")
    #> closing
    """,
    """
    import ctypes, os, subprocess, sys
    print("print")
    #> print
    subprocess.run(["echo", "subprocess"], check=True)
    #> subprocess
    os.system("echo system")
    #> system
    ctypes.CDLL(None).puts(b"C")
    #> C
    sys.stdout.buffer.write(b"bytes\\n")
    #> bytes
    """,
    '>>> ["rye", "spelt"]\n["rye",\n "spelt"]'.replace('"', "'"),
]


@pytest.mark.parametrize(
    "command",
    [
        ["docwire", "check", "-j", "1"],
        ["pytest", "-o", "log_cli=true", "-o", "log_cli_level=DEBUG"],
        ["pytest", "-s"],
        ["pytest", "--capture=sys", "-p", "no:logging"],
    ],
)
def test_every_way_of_printing_is_recorded_in_order(sample, command):
    sample.configure('[tool.pytest.ini_options]\ndoctest_optionflags = "NORMALIZE_WHITESPACE"')
    sample.write("till.py", TILL)
    for number, code in enumerate(BLOCKS):
        sample.contract(f"page{number}", code)

    done = sample.run(*command)

    assert (done.code, f"{len(BLOCKS)} passed" in done.output) == (0, True), done.output


def test_each_contract_has_its_own_fork_server(sample):
    for word in ("first", "second"):
        sample.contract(
            word,
            f"""
            import multiprocessing, os
            def report():
                print(os.environ["WORD"])
            if __name__ == "__main__":
                os.environ["WORD"] = "{word}"
                child = multiprocessing.get_context("forkserver").Process(target=report)
                child.start()
                child.join()
                #> {word}
            """,
        )

    done = sample.pytest()

    assert "2 passed" in done.output, done.output


def test_a_flood_is_cut_and_its_contract_is_still_named(sample):
    sample.contract("lines", 'for _ in range(120_000):\n    print("x" * 99)\nassert 1 == 2')
    sample.contract("line", 'print("x" * 12_000_000)\n#> x')
    sample.contract("message", 'raise ValueError("x" * 5_000_000)')
    sample.contract("passes", 'print("x" * 12_000_000)')

    done = sample.docwire("check", "-j", "1")

    assert done.stdout.endswith("docwire: 3 failed, 1 passed\n")
    assert "docs/lines.md:4: AssertionError" in done.stdout
    assert "docwire left out the rest of this output" in done.stdout
    assert len(done.output) < 200_000


def workflow_commands(log):
    """Return the lines that GitHub's runner would obey."""
    resume, obeyed = None, []
    for line in map(str.strip, log.splitlines()):
        if resume:
            resume = None if line == resume else resume
        elif line.startswith("::stop-commands::"):
            resume = f"::{line.removeprefix('::stop-commands::')}::"
        elif line.startswith("::") or "##[" in line:
            obeyed.append(line)
    assert resume is None
    return obeyed


@pytest.mark.parametrize("command", [["docwire", "check"], ["docwire", "update"], ["pytest"]])
def test_what_a_contract_prints_or_raises_is_no_workflow_command(sample, command):
    sample.contract("a", 'print("  ::error::printed", "\\n##[error]old")\nassert 0')
    sample.contract("b", 'raise ValueError("first\\n::error::raised")')
    sample.contract("c", 'import warnings\nwarnings.warn("first\\n::error::warned")')
    sample.write("docs/d.md", "<!-- contract: a.txt -->\n```text\n::error::in a diff\n```\n")
    sample.write("a.txt", "::error::in a diff\nmore\n")

    obeyed = workflow_commands(sample.run(*command, env={"GITHUB_ACTIONS": "true"}).output)

    assert [line for line in obeyed if not line.startswith("::error file=docs/")] == []
    assert bool(obeyed) == (command != ["pytest"])


def test_findings_past_githubs_ten_go_in_the_summary(sample):
    for number in range(10, 22):
        sample.contract(f"p{number}", 'raise ValueError("<b>bold</b>")')
    summary = sample.write("summary.md", "An earlier step's text.\n")

    done = sample.docwire(
        "check", env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    )

    annotated = re.findall(r"p(\d+)\.md", "\n".join(workflow_commands(done.output)))
    listed = re.findall(r"p(\d+)\.md:2: ValueError: &lt;b&gt;", summary.read_text())
    assert (len(annotated), sorted(map(int, annotated + listed))) == (10, [*range(10, 22)])
    assert summary.read_text().startswith("An earlier step's text.\n")
