"""A package's public API, measured from its docs and from the tests that it already has."""

import os
import re
import sys

import pytest

FILES = {
    "post/__init__.py": """
        from post._core import Letter, Plain, Sealed, Stamp, Template, send

        __all__ = ["Letter", "Plain", "Sealed", "Stamp", "Template", "send", "withdrawn"]
    """,
    "post/_core.py": """
        import enum
        from typing import Literal, TypedDict, Unpack

        class Delivery(TypedDict, total=False):
            copies: int
            receipt: bool

        def send(text, **delivery: Unpack[Delivery]):
            return [text] * delivery.get("copies", 1)

        class Stamp(enum.Enum):
            SECOND = 1
            FIRST = 2

        class Letter:
            def __init__(
                self,
                text,
                case: Literal["keep", "upper", "title"] = "keep",
                stamp: Stamp = Stamp.SECOND,
                margin=0,
                scent=None,
            ):
                self.text, self.case, self.stamp = text, case, stamp
                self.margin, self.scent = margin, scent

            def render(self, *, indent=0, end=""):
                text = self.text.upper() if self.case == "upper" else self.text
                return " " * (indent + self.margin) + text + end

            def price(self):
                return self.stamp.value * 10

        class Sealed(Letter):
            pass

        class Plain:
            def __init__(self, name): ...

            @classmethod
            def blank(cls, lines=0): ...

            @staticmethod
            def weigh(unit="g"): ...

            class Format:
                def __init__(self, size="A4"): ...

        class Template:
            def __init_subclass__(cls, *, greeting="Hello", locale="en"):
                cls.opening = staticmethod(lambda name: f"{greeting}, {name}")
    """,
    "post/lines.py": """
        from textwrap import dedent

        def wrap(text, width=70):
            return [text[n : n + width] for n in range(0, len(text), width)]

        def clip(text, most=70):
            if len(text) < 20:
                return text
            return text[:most]

        def _private(option=1): ...
    """,
    "post/broken.py": "import a_missing_dependency",
    "tests/conftest.py": """
        import pytest
        from post import Letter

        @pytest.fixture(params=["ab", "cd"])
        def letter(request):
            return Letter(request.param, scent="rose")
    """,
    "tests/test_broken.py": "import a_missing_dependency",
    "tests/test_post.py": """
        import os, unittest
        import pytest
        from post import Letter, Sealed, Stamp
        from post.lines import clip, wrap

        def test_more_lines(letter):
            assert letter.price() and letter.render(indent=3).startswith("   ")

        def test_indent(letter):
            assert letter.render(indent=2) == "  " + letter.text

        def test_fails():
            assert wrap("abc", width=1) == []

        def test_dies():
            os.abort()

        @pytest.mark.slow
        def test_deselected():
            assert wrap("abc", width=2) == ["ab", "c"]

        def test_says_nothing():
            assert wrap("", width=2) == []
            Letter("a").render(end="!")

        @pytest.mark.parametrize("size", range(1, 25))
        def test_clip(size):
            assert len(clip("a" * size, most=22)) <= 22

        class Prices(unittest.TestCase):
            def test_first_class(self):
                self.assertEqual(Letter("a", stamp=Stamp.FIRST).price(), 20)

            def test_subclass(self):
                self.assertEqual(Sealed("a", margin=1).render(), " a")
    """,
    "pytest.ini": "[pytest]\naddopts = -x -m 'not slow'\nmarkers = slow\npythonpath = .\n",
    "docs/guide.md": """
        # Guide

        <!-- members: post.send -->
        <!-- /members -->

        ```python {.contract}
        from post import Letter, Template, send

        assert send("hi", copies=2, receipt=True) == ["hi", "hi"]
        assert Letter("hi", case="upper").render() == "HI"
        print(Letter("hi", case="title").render())

        class Casual(Template, greeting="Hey", locale="fr"): ...

        assert Casual.opening("you") == "Hey, you"
        ```
    """,
    "docs/other.md": "```python {.contract}\nprint('other')\n```\n",
}
CATALOG = '[tool.docwire.catalog]\npackages = ["post"]\ntests = ["tests"]\nvalues = true'


def lay_out(sample):
    sample.configure(CATALOG)
    for name, text in FILES.items():
        sample.write(name, text.rstrip(" "))
    return sample


@pytest.fixture(scope="module")
def project(shared_sample):
    return lay_out(shared_sample)


@pytest.fixture(scope="module")
def claims(project):
    return project.claims()


def test_the_catalog_holds_the_public_options_under_their_shortest_paths(claims):
    members = {path: list(each["members"]) for path, each in claims.items() if "members" in each}

    assert members == {
        "post.Letter": ["case", "stamp", "margin", "scent"],
        "post.Letter.render": ["indent", "end"],
        "post.Plain.Format": ["size"],
        "post.Plain.blank": ["lines"],
        "post.Plain.weigh": ["unit"],
        "post.Sealed": ["case", "stamp", "margin", "scent"],
        "post.Template": ["greeting", "locale"],
        "post.lines.clip": ["most"],
        "post.lines.wrap": ["width"],
        "post.send": ["copies", "receipt"],
    }


@pytest.mark.parametrize(
    ("path", "detail", "evidence"),
    [
        ("send.copies", "asserted", "docs/guide.md#guide"),
        ("send.receipt", "ignored", "docs/guide.md#guide"),
        ("Template.greeting", "asserted", "docs/guide.md#guide"),
        ("Template.locale", "ignored", "docs/guide.md#guide"),
        ("Letter.render.indent", "asserted", "tests/test_post.py::test_indent[ab]"),
        ("Letter.render.end", "acts", "tests/test_post.py::test_says_nothing"),
        ("Letter.stamp", "asserted", "tests/test_post.py::Prices::test_first_class"),
        ("Letter.margin", "asserted", "tests/test_post.py::Prices::test_subclass"),
        ("lines.clip.most", "asserted", "tests/test_post.py::test_clip[23]"),
        ("lines.wrap.width", "unusable", None),
        ("Letter.scent", "ignored", None),
    ],
)
def test_each_option_has_its_best_evidence(claims, path, detail, evidence):
    claim = claims[f"post.{path}"]

    assert (claim["detail"], claim.get("evidence")) == (detail, evidence)


def test_a_proof_by_a_test_names_its_statement(claims):
    statement = 'assert letter.render(indent=2) == "  " + letter.text'

    assert claims["post.Letter.render.indent"]["statement"] == statement


def test_each_value_but_the_default_has_a_verdict_of_its_own(claims):
    def values(member):
        return {name: each["detail"] for name, each in claims[member]["values"].items()}

    assert claims["post.Letter.case"]["verdict"] == "proven"
    assert values("post.Letter.case") == {"upper": "asserted", "title": "unchanged"}
    assert values("post.Letter.stamp") == {"FIRST": "asserted"}


@pytest.mark.slow
def test_gateways_give_the_same_catalog(project, claims):
    assert project.claims("--", "--tx", "popen//id=one", "--tx", "popen//id=two") == claims


def test_with_no_configuration_the_summary_leads_with_dead_options_and_says_what_it_left_out(
    sample,
):
    lay_out(sample)
    for name in ("pyproject.toml", "docs/guide.md", "docs/other.md"):
        (sample.root / name).unlink()

    done = sample.docwire("status", "--package", "post", "--tests", "tests")

    assert done.code == 0
    assert re.match(r"Ignored by the library .*\n  post.Letter.scent", done.stdout.split("\n\n")[1])
    assert "could not collect: tests/test_broken.py\n" in done.stdout
    assert "tests/test_post.py::test_fails, tests/test_post.py::test_dies\n" in done.stdout
    assert "`post.broken` was left out: importing it fails with ModuleNotFoundError" in done.output
    assert "`post.withdrawn` was left out: it is in `__all__`" in done.output
    assert "no contract found" not in done.output


def test_one_name_is_answered_in_full_from_the_pages_that_spell_it(project):
    done = project.docwire("status", "post._core.send.copies")

    assert "1 passed" in done.output
    assert done.stdout.splitlines()[:6] == [
        "post.send.copies: Proven",
        "  example: docs/guide.md#guide (docs/guide.md:6)",
        "  without it, this statement fails with AssertionError:",
        '    assert send("hi", copies=2, receipt=True) == ["hi", "hi"]',
        "  the library uses the value at:",
        '    post/_core.py:9: return [text] * delivery.get("copies", 1)',
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["post.sned"], "`post.sned` is not in the catalog (did you mean `post.send`?)"),
        (["wrap"], "(did you mean `post.lines.wrap`?)"),
        (["--tests", "tset"], "there are no tests at `tset`"),
        (["--package", "psot"], "No module named 'psot'"),
    ],
)
def test_a_wrong_name_is_a_usage_error(project, words, message):
    done = project.docwire("status", *words)

    assert (done.code, message in done.output) == (2, True), done.output


def test_checking_a_page_gives_the_verdicts_of_its_tables(project):
    output = project.docwire("check", "docs/guide.md").output

    assert "post.send.copies is proven: without it, `assert send(" in output
    assert "post.send.receipt has no effect" in output
    assert "post.Letter" not in output


@pytest.mark.slow
def test_what_cannot_be_catalogued_fails_the_check_until_it_is_ignored(sample):
    lay_out(sample).write("empty/__init__.py", "")
    table = '[tool.docwire.catalog]\npackages = ["post"]\nsymbols = ["empty"]'
    sample.configure(table)
    sample.docwire("update")

    done = sample.docwire("check")
    ignore = 'ignore = ["post.broken", "post.withdrawn", "post.lines", "post.Letter.case=title"]\nvalues = true'
    sample.configure(table.replace('symbols = ["empty"]', ignore))

    assert done.code == 1
    for cause in ("`post.broken` was left out", "`post.withdrawn` was", "`empty` exports no class"):
        assert cause in done.stdout
    assert "Catalog: 3 partial, 5 unverified." in sample.docwire("check").stdout
    assert list(sample.claims()["post.Letter.case"]["values"]) == ["upper"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_progress_bar(project):
    import pty
    import termios

    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    launcher = "import os, sys\nos.dup2(int(sys.argv[1]), 2)\nfrom docwire.commands import cli\n"
    project.write("launcher.py", f"{launcher}cli.main(['status', 'post.send.copies'])")

    project.run("launcher", str(terminal), pass_fds=[terminal])

    assert b"Knocking out options" in os.read(controller, 100_000)
    os.close(controller)
    os.close(terminal)


@pytest.mark.slow
def test_after_a_long_loop_only_the_symbols_that_a_test_calls_itself_are_followed(sample):
    sample.configure('[tool.docwire.catalog]\npackages = ["text"]\ntests = ["tests"]')
    sample.write(
        "text.py",
        """
        def size(word):
            return len(word)

        def pad(word, width=0, fill=" "):
            return word.ljust(width, fill)

        def frame(word, edge="", gap=0):
            return edge + " " * gap + word

        class Box:
            def __getitem__(self, line):
                return frame("a", edge=line, gap=2)
        """,
    )
    sample.write(
        "tests/test_text.py",
        """
        from text import Box, pad, size

        def test_long():
            assert pad("a", width=sum(size("a") for _ in range(1500))).endswith(" ")
            assert Box()["||"] == "||  a"

        def test_also_long():
            assert sum(size("a") for _ in range(1500))
            assert pad("", 1, fill="-") == "-"

        def test_short():
            assert size("a") and pad("", 1, fill="-") == "-"
        """,
    )

    claims, summary = sample.claims(), sample.docwire("status").output

    assert claims["text.pad.fill"]["evidence"] == "tests/test_text.py::test_short"
    assert {claims[f"text.frame.{name}"]["detail"] for name in ("edge", "gap")} == {"unset"}
    assert "1,000 calls: tests/test_text.py::test_long, tests/test_text.py::test_also" in summary
    sample.replace("tests/test_text.py", "def test_short", "def short")
    assert sample.claims()["text.pad.fill"]["verdict"] == "proven"
    sample.replace("tests/test_text.py", "1500", "15")
    assert sample.claims()["text.frame.edge"]["verdict"] == "proven"


@pytest.mark.parametrize("hook", ["pytest_runtest_logstart", "pytest_runtest_setup"])
def test_an_option_that_a_hook_of_the_project_sets_is_seen(sample, hook):
    sample.configure('[tool.docwire.catalog]\npackages = ["text"]\ntests = ["tests"]')
    sample.write("text.py", "out = []\ndef say(loud=False):\n    out[:] = ['A' if loud else 'a']")
    sample.write("conftest.py", f"import text\ndef {hook}():\n    text.say(loud=True)")
    sample.write("tests/test_text.py", "import text\ndef test_it():\n    assert text.out == ['A']")

    assert sample.claims()["text.say.loud"]["verdict"] == "proven"


def test_an_option_that_a_fixture_sets_in_its_teardown_is_seen(sample):
    sample.configure('[tool.docwire.catalog]\npackages = ["text"]\ntests = ["tests"]')
    sample.write("text.py", "def say(loud=False):\n    return 'A' if loud else 'a'")
    sample.write(
        "tests/test_text.py",
        """
        import pytest, text

        @pytest.fixture
        def checked():
            yield
            assert text.say(loud=True) == "A"

        def test_it(checked):
            pass
        """,
    )

    assert sample.claims()["text.say.loud"]["verdict"] == "proven"


@pytest.mark.parametrize(
    "place", ["import plugin\ndef test_it():", "def test_it():\n    import plugin"]
)
def test_options_are_seen_through_the_code_of_an_installed_package(sample, place):
    sample.configure('[tool.docwire.catalog]\npackages = ["text"]\ntests = ["tests"]')
    sample.write(
        "site-packages/logged.py",
        """
        import functools

        def logged(function):
            return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
        """,
    )
    sample.write(
        "site-packages/plugin.py",
        """
        import dataclasses, text

        @dataclasses.dataclass
        class Fancy(text.Pad):
            colour: str = ""
        """,
    )
    sample.write(
        "text.py",
        """
        import dataclasses, logged

        @dataclasses.dataclass
        class Pad:
            width: int = 0

            def apply(self, word):
                return word.ljust(self.width)

        @logged.logged
        def shout(word, times=1):
            return word + "!" * times
        """,
    )
    sample.write(
        "tests/test_text.py",
        f"import text\n{place}\n"
        "    assert text.shout(plugin.Fancy(width=2).apply('a'), times=2) == 'a !!'\n",
    )

    verdicts = sample.verdicts(env={"PYTHONPATH": str(sample.root / "site-packages")})

    assert (verdicts["text.Pad.width"], verdicts["text.shout.times"]) == ("proven", "proven")
