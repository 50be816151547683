"""Neither `update` nor a contract destroys what the user has written."""

import os
import subprocess
import time

import pytest

from docwire.editing.edits import Edit, apply_edits
from docwire.editing.snapshot import FileChangedError, Snapshot

CATALOG = 'cwd = "root"\n[tool.docwire.catalog]\nsymbols = ["shop.repeat"]'
TABLE = "# Shop\n\n<!-- members: shop.repeat -->\n\n| Stale |\n| --- |\n\n<!-- /members -->\n"
SHOP = "def repeat(text, times=1):\n    return text * times\n"


def test_prose_that_is_saved_during_an_update_survives_it(sample):
    sample.configure(CATALOG)
    sample.write("shop.py", SHOP)
    sample.write("docs/api.md", TABLE)
    sample.contract(
        "page",
        """
        import pathlib, shop
        page = pathlib.Path("docs/api.md")
        if "One" not in page.read_text():
            page.write_text("One.\\nTwo.\\nThree.\\nFour.\\n\\n" + page.read_text())
        assert shop.repeat("a", times=2) == "aa"
        """,
    )

    done = sample.docwire("update", "-j", "1")

    assert (done.code, "docs/api.md changed while" in done.output) == (0, True), done.output
    text = sample.read("docs/api.md")
    assert text.startswith("One.\nTwo.\nThree.\nFour.\n\n# Shop\n\n<!-- members: shop.repeat -->")
    assert ("Stale" in text, text.count("| `times`")) == (False, 1)


def test_a_page_that_never_stops_changing_is_left_alone(sample):
    sample.configure('cwd = "root"')
    sample.contract("page", 'print("More.", file=open("docs/page.md", "a"))\nprint(1)\n#> 2')
    before = sample.read("docs/page.md")

    done = sample.docwire("update", "-j", "1")

    assert (done.code, "docs/page.md:1: this file changed" in done.output) == (1, True)
    assert sample.read("docs/page.md") == before + "More.\n" * 3


def test_two_updates_at_once_write_the_output_once(sample):
    sample.configure('cwd = "root"')
    code = """
        import os, time
        if not os.path.exists("started"):
            open("started", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.05)
        print("a\\nb\\nc")
        #> old
    """
    sample.contract("page", code)
    with sample.start("docwire", "update", "-j", "1") as first:
        while not (sample.root / "started").exists():
            assert first.poll() is None
            time.sleep(0.05)
        second = sample.docwire("update", "-j", "1")
        sample.write("go", "")
        first.communicate(timeout=100)

    assert (first.returncode, second.code) == (0, 0)
    assert sample.read("docs/page.md").endswith('c")\n#> a\n#> b\n#> c\n```\n')


@pytest.mark.parametrize("before", ["old\n", None])
def test_no_edit_is_made_if_any_of_the_files_has_changed(sample, before):
    sample.write("a.md", "old\n")
    if before:
        sample.write("b.md", before)
    snapshot = Snapshot(sample.root, ["a.md", "b.md"])
    sample.write("b.md", "mine\n")

    with pytest.raises(FileChangedError, match=r"b\.md"):
        apply_edits(sample.root, [Edit(x, 1, None, ("new",)) for x in snapshot.paths], snapshot)

    assert (sample.read("a.md"), sample.read("b.md")) == ("old\n", "mine\n")


def test_an_edit_through_two_names_is_made_once_and_keeps_the_link(sample):
    sample.write("a.md", "one\ntwo\n")
    (sample.root / "b.md").symlink_to("a.md")

    apply_edits(sample.root, [Edit(name, 1, 2, ("1", "1.5")) for name in ("a.md", "b.md")])

    assert sample.read("a.md") == "1\n1.5\ntwo\n"
    assert (sample.root / "b.md").is_symlink()


def test_the_draft_of_a_killed_update_is_removed_by_the_next(sample):
    sample.contract("page", 'print("new")\n#> old')
    sample.write("docs/.notes2.docwire", "the user's own")
    sample.write(
        "cut/sitecustomize.py",
        """
        import os, signal, sys

        def cut(event, arguments):
            if event == "os.rename" and str(arguments[1]).endswith("page.md"):
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(cut)
        """,
    )
    sample.docwire("update", "-j", "1", env={"PYTHONPATH": "cut"})
    assert len(os.listdir(sample.root / "docs")) == 3
    assert "#> old" in sample.read("docs/page.md")

    assert sample.docwire("update", "-j", "1").code == 0

    assert sorted(os.listdir(sample.root / "docs")) == [".notes2.docwire", "page.md"]


def test_shown_output_that_was_not_recorded_is_kept_and_reported(sample):
    blocks = {
        "at-exit": 'import atexit\nprint(1)\n#> 1\natexit.register(print, "bye")\n#> bye',
        "warning": 'import warnings\nprint(1)\n#> 1\nwarnings.warn("old")\n#> UserWarning: old',
        "uncalled": "print(1)\n#> 1\nasync def main():\n    print(2)\n    #> 2",
        "repeated": "print(1)\n#> 1\nlen([0])\n#> 1",
        "silent": "len([])\n#> 0",
    }
    for name, code in blocks.items():
        sample.contract(name, code)
    before = {name: sample.read(f"docs/{name}.md") for name in blocks}

    done = sample.docwire("update", "-j", "1")

    assert done.stdout.endswith("docwire: nothing to update, 5 failed\n")
    assert "docs/warning.md:6: the `#>` comments differ" in done.output
    assert "remove it by hand" in done.output
    assert {name: sample.read(f"docs/{name}.md") for name in blocks} == before


@pytest.mark.parametrize("command", [["docwire", "check"], ["pytest"]])
def test_under_a_git_hook_a_contract_commits_to_its_own_repository(sample, command):
    commit = "git -c user.name=a -c user.email=a@example.org commit -qm example"
    sample.contract("page", f"git init -q\ntouch a\ngit add a\n{commit}", language="bash")
    sample.write("test_own.py", "import os\ndef test_own():\n    assert os.environ['GIT_DIR']\n")
    clean = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    subprocess.run(["git", "init", "-q"], cwd=sample.root, env=clean, check=True)
    git = sample.root / ".git"
    before = sorted(git.rglob("*"))
    hook = {"GIT_DIR": str(git), "GIT_INDEX_FILE": str(git / "index")}

    done = sample.run(*command, env=hook | {"GIT_CONFIG_GLOBAL": os.devnull})

    assert done.code == 0, done.output
    assert sorted(git.rglob("*")) == before
