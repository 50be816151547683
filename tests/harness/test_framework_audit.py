"""How the source declares flags, variables and keys, and which of them the audit reports."""

import textwrap

import pytest

from docwire.analysis import Code
from docwire.audit import audit
from docwire.audit.explain import explain
from docwire.audit.packages import select
from docwire.audit.run import Audit
from docwire.options.frameworks import find_declarations

# Each case has its source, the options that it declares, and those that are reported.
CASES = {
    "argparse": (
        """
        import argparse

        def _parse(argv):
            parser = argparse.ArgumentParser()
            parser.add_argument("-s", "--strict", action="store_true")
            parser.add_argument("--format", default="text")
            parser.add_argument("--times", dest="count", type=int)
            parser.add_argument("--lost")
            parser.add_argument("--show", action=Show)
            parser.add_argument("--version", action="version")
            parser.add_argument("name")
            return parser.parse_args(argv)

        class Linter:
            def __init__(self):
                self.strict = True

            def run(self):
                return "{}".format(1) if self.strict else ""

        def _greet(name, lost):
            print(name)

        def main(argv):
            args = _parse(argv)
            _greet(args.name * args.count, args.lost)
        """,
        "--strict --format --times --lost --show",
        ["m._parse.--strict", "m._parse.--format", "m._parse.--lost"],
    ),
    "argparse, unpacked": (
        """
        import argparse

        def _run(size, **rest):
            print("x" * size)

        class Tool:
            def __init__(self):
                self.parser = argparse.ArgumentParser()
                self.parser.add_argument("--size")
                self.parser.add_argument("--dry-run")
                _run(**vars(self.parser.parse_args()))
        """,
        "--size --dry-run",
        ["m.Tool.--dry-run (possible)"],
    ),
    "click": (
        """
        import click

        _verbose = click.option("-v", "--verbose", count=True)
        _SHARED = [click.option("--color/--no-color"), _verbose]

        def _with(options):
            def decorate(command):
                for option in options:
                    command = option(command)
                return command
            return decorate

        @click.group()
        @click.option("--debug", is_flag=True, callback=print, expose_value=False)
        @click.option("--home", "folder", envvar="M_HOME")
        def cli(folder=None):
            pass

        @cli.command()
        @_with(_SHARED)
        def grow(**given):
            click.echo("x", color=given["color"])
        """,
        "--debug --home --color --verbose $M_HOME",
        ["m.grow.--verbose", "m.$M_HOME", "m.cli.--home"],
    ),
    "typer": (
        """
        from typing import Annotated
        import typer

        app = typer.Typer()
        Force = Annotated[bool, typer.Option("--yes", "-y")]

        @app.command()
        def grow(name: str, dry_run: bool = False, size: int = typer.Option(1), force: Force = False,
                 where: str = typer.Argument(".")):
            print(name * size, where)
        """,
        "--dry-run --size --yes",
        ["m.grow.--dry-run", "m.grow.--yes"],
    ),
    "variables": (
        """
        import os
        from os import environ as env, getenv

        PREFIX = "M_"
        _WIDTH = int(env.get(PREFIX + "WIDTH", 80))
        COLOUR = getenv("M_COLOUR")

        def _switch(name):
            return os.environ.get(name) == "1"

        def show():
            unused = os.environ["M_THEME"]
            os.environ.pop("M_GONE", None)
            if _switch("M_DEBUG") or "API_TOKEN" in os.environ:
                print(os.getenv("HOME"), os.getenv("XDG_CONFIG_HOME"))
        """,
        "$API_TOKEN $M_COLOUR $M_DEBUG $M_THEME $M_WIDTH",
        ["m.$M_WIDTH", "m.$M_COLOUR (possible)", "m.$M_THEME"],
    ),
    "mkdocs": (
        """
        from mkdocs.config import base, config_options as c
        from mkdocs.plugins import BasePlugin

        class Keys(base.Config):
            footer = c.Type(str, default="")
            async_ = c.Optional(c.Type(bool))

        class New(BasePlugin[Keys]):
            def on_page_markdown(self, markdown, page=None):
                return markdown + self.config.footer

        class Old(BasePlugin):
            config_scheme = (("title", c.Type(str)), ("minify", c.Type(bool, default=False)))

            def on_page_markdown(self, markdown, page=None):
                return self.config["title"] + markdown
        """,
        "title minify footer async",
        ["m.Keys.async", "m.Old.minify"],
    ),
    "markdown": (
        """
        from markdown.extensions import Extension

        class Boxes(Extension):
            def __init__(self, **kwargs):
                self.config = {"tab": [4, "A tab's width"], "css": ["note", "The class"]}
                self.config["title"] = ["", "The title"]
                super().__init__(**kwargs)

            def extendMarkdown(self, md):
                settings = self.getConfigs()
                md.tab_length, md.title = settings["tab"], self.getConfig("title")
        """,
        "tab css title",
        ["m.Boxes.css"],
    ),
}


def write(folder, source):
    (folder / "m.py").write_text(textwrap.dedent(source))
    return folder


def members(folder):
    return [each.member for each in find_declarations(Code({"m": folder / "m.py"}), ["m"]).options]


@pytest.mark.parametrize(("source", "declared", "reported"), CASES.values(), ids=CASES)
def test_a_framework(source, declared, reported, tmp_path):
    write(tmp_path, source)
    assert sorted(each.name for each in members(tmp_path)) == sorted(declared.split())
    report = audit(["m"], tmp_path, possible=True)
    levels = {"likely": "", "possible": " (possible)"}
    assert [f"{x.symbol}.{x.member}{levels[x.confidence]}" for x in report.alarms] == reported
    assert not report.passed_over


def test_a_flag_has_its_type_default_help_and_choices(tmp_path):
    source = """
        import argparse
        FORMATS = ("text", "json")
        parser = argparse.ArgumentParser()
        parser.add_argument("-f", "--format", choices=FORMATS, default="text", help="how " "to print")
        parser.add_argument("-n", type=int, required=True)
    """
    first, second = members(write(tmp_path, source))
    assert (first.type, first.default) == ("Literal['text', 'json']", "'text'")
    assert (first.description, first.values) == ("how to print", ("json",))
    assert (second.name, second.type, second.default) == ("-n", "int", None)


def test_a_flag_can_be_explained_and_silenced(tmp_path):
    write(tmp_path, CASES["argparse"][0])
    [found] = explain(Audit(select(["m"], tmp_path, tmp_path), tmp_path), "m._parse.--times")
    assert found.usage == "it is used at m.py:27"
    report = audit(["m"], tmp_path, ["m._parse.--strict", "m._parse.--format"])
    assert [each.member for each in report.alarms] == ["--lost"]
