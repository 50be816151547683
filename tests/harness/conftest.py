import json
import os
import socketserver
import subprocess
import sys
import textwrap
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from docwire.pages.reader import read_page
from docwire.project.layout import Project

# Another installed plugin could change what is tested, and would slow each run.
OUR_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "-p docwire -p xdist"}


@dataclass
class Done:
    code: int
    stdout: str
    output: str

    def json(self):
        return json.loads(self.stdout)


class Sample:
    """A project on disk, used through the real commands."""

    def __init__(self, root):
        self.root = root.resolve()
        self.configure("")

    def write(self, name, text):
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, str):
            text = textwrap.dedent(text).removeprefix("\n").encode()
        file.write_bytes(text)
        return file

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new).encode())

    def configure(self, table):
        self.write("pyproject.toml", "[tool.docwire]\n" + textwrap.dedent(table).lstrip("\n"))

    def contract(self, name, code, options="", language="python"):
        """Write a page whose one contract has its first line of code on line 2."""
        code = textwrap.dedent(code).strip("\n")
        self.write(
            f"docs/{name}.md", f"```{language} {{.contract {options}}}\n{code}\n```\n".encode()
        )

    def page(self, text, name="docs/page.md"):
        self.write(name, text)
        return read_page(Project.around(self.root), name)

    def start(self, *words, env=None, cwd=".", **options):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTEST_", "GITHUB_", "DOCWIRE_", "TOX_")) and name != "CI"
        }
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return subprocess.Popen(
            [sys.executable, "-m", *words],
            cwd=self.root / cwd,
            # A test may rewrite a module within the second by which Python dates its bytecode.
            env=inherited
            | OUR_PLUGINS
            | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
            | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )

    def run(self, *words, **options):
        with self.start(*words, **options) as process:
            stdout, stderr = process.communicate(timeout=240)
        assert "INTERNALERROR" not in stdout + stderr
        assert "docwire/commands" not in stdout + stderr, stdout + stderr
        return Done(process.returncode, stdout, stdout + stderr)

    def docwire(self, *words, **options):
        # The tests already fill every core, so a second worker would only cost its start-up.
        if words[:1] in [("check",), ("status",), ("update",)] and "-j" not in words:
            words = (words[0], "-j", "1", *words[1:])
        return self.run("docwire", *words, **options)

    def pytest(self, *words, **options):
        return self.run("pytest", *words, **options)

    def claims(self, *words, **options):
        """Return what `status --json` says of each symbol and member, by dotted path."""
        done = self.docwire("status", "--json", *words, **options)
        assert done.code == 0, done.output
        found = {}
        for path, symbol in done.json()["symbols"].items():
            found[path] = symbol
            found |= {f"{path}.{name}": each for name, each in symbol["members"].items()}
        return found

    def verdicts(self, *words, **options):
        """Return each symbol's status and each member's verdict, by dotted path."""
        done = self.docwire("status", "--json", *words, **options)
        assert done.code == 0, done.output
        assert " failed" not in done.output, done.output
        found = {}
        for path, symbol in done.json()["symbols"].items():
            found[path] = symbol["status"]
            found |= {f"{path}.{name}": each["verdict"] for name, each in symbol["members"].items()}
        return found


class Tally(socketserver.TCPServer):
    """A server that keeps words by topic. Unlike a file, it is not put back after a trial."""

    def __init__(self):
        words = self.words = {}

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                topic, word = self.rfile.readline().decode().split()
                words.setdefault(topic, []).append(word)
                self.wfile.write(b"%d" % len(words[topic]))

        super().__init__(("127.0.0.1", 0), Handler)
        self.allow = f'allow = ["localhost:{self.server_address[1]}"]'
        self.client = textwrap.dedent(
            f"""
            import socket

            def note(word):
                with socket.create_connection({self.server_address}) as link:
                    link.sendall(f"{{__name__}} {{word}}\\n".encode())
                    return int(link.recv(9))
            """
        )


@pytest.fixture(scope="module")
def tally():
    with Tally() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    """Let one run write bytecode. Without it, every later run would compile pytest and docwire."""
    sample = Sample(tmp_path_factory.mktemp("bytecode"))
    sample.configure('[tool.docwire.catalog]\nsymbols = ["shop.echo"]')
    sample.write("shop.py", "def echo(text=''):\n    return text\n")
    sample.contract("page", ">>> import shop\n>>> shop.echo(text='a')\n'a'")
    for command in (["docwire", "update", "-j", "1"], ["pytest"]):
        sample.run(*command, env={"PYTHONDONTWRITEBYTECODE": ""})


@pytest.fixture
def sample(tmp_path, bytecode):
    return Sample(tmp_path)


@pytest.fixture(scope="module")
def shared_sample(tmp_path_factory, bytecode):
    """One project for a whole table of cases, since each run of the command takes a second."""
    return Sample(tmp_path_factory.mktemp("project"))
