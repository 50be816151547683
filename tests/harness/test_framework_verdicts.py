"""Flags, variables and keys, measured by tests and by shell contracts."""

import json

import pytest

pytestmark = pytest.mark.slow

FILES = {
    "tool/__init__.py": "",
    "tool/plain.py": """
        import argparse, os, sys

        EARLY = argparse.ArgumentParser()
        EARLY.add_argument("--early", action="store_true", help="Built on import")

        def _other():
            parser = argparse.ArgumentParser()
            parser.add_argument("--upper", action="store_true")
            return parser

        def early(argv):
            return "yes" if EARLY.parse_args(argv).early else "no"

        def main(argv):
            parser = argparse.ArgumentParser()
            parser.add_argument("-u", "--upper", action="store_true", help="Shout")
            parser.add_argument("--times", type=int, default="1")
            parser.add_argument("--glue", choices=["-", "+", "/"], default="-")
            parser.add_argument("--name", required=True)
            parser.add_argument("--pad", action=argparse.BooleanOptionalAction, default=False)
            args = parser.parse_args(argv)
            name = args.name.upper() if args.upper else args.name
            text = args.glue.join([name] * args.times) + (" " if args.pad else "")
            if os.getenv("TOOL_ECHO") == "never":
                return ""
            return text + os.environ.get("TOOL_SUFFIX", "")
    """,
    "tool/__main__.py": """
        import os
        import click

        MARK = os.environ.get("TOOL_MARK", "")

        @click.command()
        @click.option("-t", "--times", default=1)
        @click.option("-l", "--loud", is_flag=True)
        @click.option("--prefix", default="", envvar="TOOL_PREFIX")
        def main(times, loud, prefix):
            words = [prefix] if prefix else []
            for _ in range(times - 1):
                words.append("ab")
            if MARK:
                words.append(MARK)
            click.echo(" ".join(words))

        if __name__ == "__main__":
            main()
    """,
    "tool/typed.py": """
        import typer

        app = typer.Typer()

        @app.command()
        def greet(loud: bool = False):
            print("HI" if loud else "hi")
    """,
    "tool/site.py": """
        from markdown.extensions import Extension
        from mkdocs.config import base, config_options as c
        from mkdocs.plugins import BasePlugin

        class Keys(base.Config):
            footer = c.Type(str, default="")
            header = c.Type(str, default="")
            made = c.Type(str, default="")

        class Footer(BasePlugin[Keys]):
            def on_page_markdown(self, markdown, *, page=None):
                self.config.made = "."
                if self.config.header == "never":
                    return ""
                return markdown + self.config.footer + self.config.made

        class Title(BasePlugin):
            config_scheme = (("title", c.Type(str, default="")),)

            def on_page_markdown(self, markdown):
                return self.config["title"] + markdown

        class Tabs(Extension):
            def __init__(self, **kwargs):
                self.config = {"tab": [4, "The width of a tab"]}
                super().__init__(**kwargs)

            def extendMarkdown(self, md):
                md.tab_length = self.getConfigs()["tab"] + 0
    """,
    "tests/test_tool.py": """
        import os, subprocess, sys
        import markdown
        from typer.testing import CliRunner
        from tool import plain, site, typed

        def test_flags():
            assert plain.main("--name a -u --times 2 --glue + --no-pad".split()) == "A+A"

        def test_early():
            assert plain.early(["--early"]) == "yes"

        def test_variables(monkeypatch):
            monkeypatch.setenv("TOOL_SUFFIX", "!")
            monkeypatch.setenv("TOOL_ECHO", "often")
            assert plain.main(["--name", "a"]) == "a!"
            assert os.environ["TOOL_ECHO"] == "often"

        def test_subprocess():
            command = [sys.executable, "-m", "tool"]
            assert subprocess.check_output(command, env={"TOOL_PREFIX": "x"}) == b"x\\n"

        def test_typer():
            assert CliRunner().invoke(typed.app, ["--loud"]).output == "HI\\n"

        def test_config():
            plugin = site.Footer()
            plugin.load_config({"footer": "!", "header": "?"})
            assert plugin.on_page_markdown("a") == "a!."
            assert plugin.config.header == "?"

        def test_plain_config():
            plugin = site.Title()
            plugin.config = {"title": "# "}
            assert plugin.on_page_markdown("a") == "# a"

        def test_extension():
            assert markdown.Markdown(extensions=[site.Tabs(tab=2)]).tab_length == 2

        def test_left_out():
            assert plain.main("--name a --pad".split()) == "a "
    """,
    "docs/page.md": """
        <!-- members: tool.__main__.main -->
        <!-- /members -->

        <!-- members: tool.plain.main -->
        <!-- /members -->

        ```bash {.contract}
        TOOL_MARK=! python -m tool -lt2 | cat
        #> ab !
        ```
    """,
}


@pytest.fixture(scope="module")
def project(shared_sample):
    shared_sample.configure("""
        cwd = "root"
        [tool.docwire.catalog]
        packages = ["tool"]
        tests = ["tests"]
        deselect = ["tests/test_tool.py::test_left_out"]
        values = true
        data = "status.json"
    """)
    for name, text in FILES.items():
        shared_sample.write(name, text.rstrip(" "))
    done = shared_sample.docwire("update")
    assert done.code == 0, done.output
    return shared_sample


def test_each_option_has_its_verdict(project):

    symbols = json.loads(project.read("status.json"))["symbols"]
    found = {
        f"{path.removeprefix('tool.')}.{name}": member["detail"]
        for path, symbol in symbols.items()
        for name, member in symbol["members"].items()
    }
    unproven = {
        "__main__.main.--loud": "ignored",
        "__main__.main.--prefix": "unset",
        "plain._other.--upper": "unset",  # Another parser's flag of that name is no evidence.
        "plain.main.--pad": "acts",  # Only a deselected test sets it, so it is injected.
        "site.Keys.header": "unusable",  # A test only reads it back.
        "site.Keys.made": "unset",  # The library sets it.
        "tool.$TOOL_ECHO": "unusable",
    }
    proven = """
        __main__.main.--times plain.--early plain.main.--glue plain.main.--name plain.main.--times
        plain.main.--upper site.Keys.footer site.Tabs.tab site.Title.title tool.$TOOL_MARK
        tool.$TOOL_PREFIX tool.$TOOL_SUFFIX typed.greet.--loud
    """
    assert found == unproven | dict.fromkeys(proven.split(), "asserted")
    proof = symbols["tool.__main__.main"]["members"]["--times"]
    assert proof["statement"] == "TOOL_MARK=! python -m tool -lt2 | cat"
    values = symbols["tool.plain.main"]["members"]["--glue"]["values"]
    assert {name: each["detail"] for name, each in values.items()} == {
        "+": "asserted",
        "/": "unset",
    }


def test_a_member_table_shows_a_flag_with_its_help(project):
    assert "| `--upper` | `bool` | `False` | Shout |" in project.read("docs/page.md")
