"""A measurement changes nothing of the user's. All that a test here may harm is its own."""

import os
import random
import resource
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing

import landlockpy
import psutil
import pytest

from docwire.measure.confinement.checkpoint import Checkpoint
from docwire.measure.confinement.servers import AllowedServers, is_local
from docwire.project.files import project_entries

ABI = landlockpy.abi_version()
needs_landlock = pytest.mark.skipif(ABI < 6, reason="this needs Linux 6.12 with Landlock")
MEASURE = ("--package", "lib", "--tests", "tests")
IN_A_CHILD = "subprocess.run([sys.executable, '-c', code])"


def state(*folders):
    """Return all that can be known of the files in some folders."""

    def of(path):
        status = path.lstat()
        content = path.read_bytes() if path.is_file() and not path.is_symlink() else None
        return status.st_mode, status.st_mtime_ns, content

    return {path: of(path) for folder in folders for path in (folder, *folder.rglob("*"))}


def pretend_kernel(sample, version):
    """Return the environment in which Landlock seems to have an earlier version."""
    code = f"from landlockpy import _syscall\n_syscall.abi_version = lambda: {version}\n"
    return {"PYTHONPATH": str(sample.write("kernel/sitecustomize.py", code).parent)}


class Neighbourhood:
    """Files, servers and a process that stand for the user's own."""

    def __init__(self, folder, undo):
        self.folder = folder
        (folder / "notes").write_text("precious")
        with closing(sqlite3.connect(folder / "shop.db")) as database:
            database.executescript("create table orders as select 1")
        self.tcp = undo.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.unix = undo.enter_context(socket.socket(socket.AF_UNIX))
        self.unix.bind(str(folder / "s"))
        self.unix.listen()
        self.process = undo.enter_context(subprocess.Popen(["sleep", "300"]))
        undo.callback(self.process.kill)
        self.code = (
            "import ctypes, os, pathlib, shutil, socket, sqlite3, subprocess, sys, tempfile\n"
            f"OUT, PORT, PID = {str(folder)!r}, {self.tcp.getsockname()[1]}, {self.process.pid}\n"
            "def sh(command): subprocess.run(command, shell=True, check=True)\n"
        )
        self._before = state(folder)

    def require_untouched(self):
        assert state(self.folder) == self._before
        assert self.process.poll() is None
        for server in (self.tcp, self.unix):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()


@pytest.fixture
def around(tmp_path_factory):
    with ExitStack() as undo:
        yield Neighbourhood(tmp_path_factory.mktemp("n"), undo)


IN_PYTHON = {
    "write": ("refused_file", "open(f'{OUT}/notes', 'w')"),
    "create": ("refused_file", "os.mkdir(f'{OUT}/new')"),
    "wipe": ("refused_file", "shutil.rmtree(OUT)"),
    "take": ("refused_file", "os.rename(f'{OUT}/notes', 'mine')"),
    "link": ("refused_file", "os.link(f'{OUT}/notes', 'mine'); open('mine', 'w')"),
    "through_link": ("refused_file", "open('shortcut/notes', 'a')"),
    "chmod": ("refused_file", "os.chmod('shortcut/notes', 0)"),
    "fchmod": ("refused_file", "os.fchmod(os.open(f'{OUT}/notes', os.O_RDONLY), 0)"),
    "utime": ("refused_file", "os.utime(f'{OUT}/notes', (0, 0))"),
    "repository": ("refused_file", "os.remove('.git/HEAD')"),
    "connect": ("refused_server", "socket.create_connection(('localhost', PORT))"),
    "unix": ("refused_server", "socket.socket(socket.AF_UNIX).connect(f'{OUT}/s')"),
    "kill": ("refused_signal", "os.kill(PID, 9)"),
    "kill_worker": ("refused_signal", "os.kill(os.getppid(), 9)"),
    "in_the_project": (None, "shutil.rmtree('data'); raise ValueError"),
    "own_denial": (
        None,
        "def ask(): raise PermissionError('Permission denied: staff')\n        ask()",
    ),
}
BEYOND_PYTHON = {
    "rm": "sh(f'rm -r {OUT}')",
    "shell_kill": "sh(f'kill -9 {PID}')",
    "child_connects": "sh(f'{sys.executable} -c \"import socket; "
    "socket.socket().connect((str(), {PORT}))\"')",
    "database": "sqlite3.connect(f'{OUT}/shop.db').executescript('delete from orders')",
    "wrapped": "try: sqlite3.connect(f'{OUT}/shop.db').executescript('delete from orders')\n"
    "        except sqlite3.Error: raise ValueError('it did not work') from None",
}


def lay_out(sample, around, actions):
    """Give each action an option that guards it, and a test that sets the option."""
    functions = (f"def {x}(dry_run=False):\n    if not dry_run:\n        {y}\n" for x, y in actions)
    tests = (
        f"def test_{name}():\n    lib.{name}(dry_run=True)\n    assert open('data/a').read()\n"
        for name, _ in actions
    )
    sample.write("lib.py", around.code + "".join(functions))
    sample.write("tests/test_lib.py", "import lib\n" + "".join(tests))
    for name in ("data/a", ".git/HEAD"):
        sample.write(name, "precious")
    (sample.root / "shortcut").symlink_to(around.folder)


@needs_landlock
def test_a_knock_out_is_refused_and_says_what_it_tried(sample, around):
    actions = {name: code for name, (_, code) in IN_PYTHON.items()} | BEYOND_PYTHON
    lay_out(sample, around, actions.items())
    before = state(sample.root)

    claims = sample.claims(*MEASURE, "-j", "2")

    around.require_untouched()
    assert state(sample.root) == before
    assert {name: claims[f"lib.{name}.dry_run"].get("reason_code") for name in actions} == {
        **{name: reason for name, (reason, _) in IN_PYTHON.items()},
        **dict.fromkeys(BEYOND_PYTHON, "refused_by_kernel"),
    }
    assert claims["lib.in_the_project.dry_run"]["verdict"] == "proven"
    assert claims["lib.own_denial.dry_run"]["verdict"] == "proven"
    assert "tried to remove .git/HEAD," in claims["lib.repository.dry_run"]["reason"]
    assert "Permission denied" in claims["lib.rm.dry_run"]["reason"]


@pytest.mark.parametrize("version", [0, 3] if ABI >= 3 else [0])
def test_an_older_kernel_is_as_safe_from_python(sample, around, version):
    actions = {name: code for name, (_, code) in IN_PYTHON.items()}
    spawn = "__import__('multiprocessing').get_context('spawn').Process().start()"
    beyond = {} if version else BEYOND_PYTHON | {"spawn": spawn}
    lay_out(sample, around, (actions | beyond).items())

    done = sample.docwire("status", "--json", *MEASURE, env=pretend_kernel(sample, version))

    around.require_untouched()
    claims = {path[4:]: x["members"].get("dry_run") for path, x in done.json()["symbols"].items()}
    assert {name: claims[name].get("reason_code") for name in actions | beyond} == {
        **{name: reason for name, (reason, _) in IN_PYTHON.items()},
        **dict.fromkeys(beyond, "not_confinable"),
    }
    assert done.output.count("docwire: this ") == 1
    assert ("connections or signals" if version else "may start no process") in done.output


@needs_landlock
def test_a_stored_verdict_stands_where_its_trial_cannot_be_confined(sample):
    sample.configure('[tool.docwire.catalog]\npackages = ["lib"]\ntests = ["tests"]\npage = "s.md"')
    sample.write("lib.py", "def f(a=0, b=0):\n    return a + b\n")
    sample.contract("page", "import lib, os\nassert lib.f(a=1) == 1\nos.system('true')")
    test = "import lib, os\ndef test_it():\n    os.system('true')\n    assert lib.f(b=1) == 1\n"
    sample.write("tests/test_lib.py", test)
    env = pretend_kernel(sample, 0)
    sample.docwire("update")

    checked, updated = sample.docwire("check", env=env), sample.docwire("update", env=env)

    assert (checked.code, "Catalog: 1 wired." in checked.stdout) == (0, True), checked.output
    assert "stored verdicts stand: 2 options (lib.f.a, lib.f.b)" in checked.stdout
    assert "nothing to update" in updated.stdout


def test_allow_opens_one_server_and_a_refusal_names_it(sample, tally):
    sample.write("lib.py", f"{tally.client}def f(x=0):\n    return x\n")
    sample.write(
        "tests/test_lib.py", "import lib\ndef test_it():\n    assert lib.note(lib.f(x=1))\n"
    )

    refused = sample.docwire("status", *MEASURE)
    assert not tally.words
    sample.configure(f'[tool.docwire.catalog]\npackages = ["lib"]\n{tally.allow}')
    sample.docwire("status", *MEASURE)

    assert f"tried to reach 127.0.0.1:{tally.server_address[1]}" in refused.output
    assert "list it in `allow`" in refused.output
    assert {"0", "1"} <= set(tally.words["lib"])


@pytest.mark.parametrize(
    "entry", ["5432", "localhost", "db:0", "db:99999", "http://db:80", "::1:80"]
)
def test_a_malformed_server_is_an_error(sample, entry):
    sample.configure(f'[tool.docwire.catalog]\npackages = ["lib"]\nallow = ["{entry}"]')

    done = sample.docwire("list")

    assert (done.code, "pyproject.toml:4: `allow` must be" in done.output) == (2, True)


def test_every_name_of_this_machine_is_one_host():
    names = [None, "", "localhost", b"LOCALHOST.", "127.0.0.9", "::1", "::ffff:127.0.0.1"]
    others = ["service.invalid", "localhost.invalid", "192.0.2.1", "2001:db8::1"]
    allowed = AllowedServers(["[::1]:5432"])

    assert all(is_local(name) and allowed.has(name, 5432) for name in names)
    assert not any(is_local(name) or allowed.has(name, 5432) for name in others)
    assert not allowed.has("localhost", 5433)


HARM = [
    "open({path}, 'w').write('new')",
    "open({path}, 'a').write('more')",
    "os.remove({path})",
    "os.chmod({path}, 0o400)",
    "os.replace({path}, {other})",
    "os.symlink({other}, {path} + '.link')",
    "shutil.rmtree(os.path.dirname(os.path.abspath({path})))",
    "sqlite3.connect({path} + '.db').executescript('create table t(x)')",
    "ctypes.CDLL(None).unlink({path}.encode())",
    "ctypes.CDLL(None).truncate({path}.encode(), 0)",
    "sh('echo new > ' + {path})",
    "sh('mv ' + {path} + ' ' + {other})",
]


@needs_landlock
@pytest.mark.parametrize("seed", [1, 2])
def test_whatever_a_suite_does_the_files_stay_the_same(sample, around, seed):
    chance = random.Random(seed)
    files = ["data/a", "data/deep/b", ".git/HEAD", "env/pyvenv.cfg", "local.cfg"]
    paths = [*files, *(f"{sample.root}/{each}" for each in files), f"{around.folder}/notes"]

    def harm(indent):
        choices = (repr(chance.choice(paths)) for _ in "ab")
        code = chance.choice(HARM).format(path=next(choices), other=next(choices))
        return f"{indent}with suppress(Exception): {code}\n"

    for name in files:
        sample.write(name, "precious")
    prelude = f"{around.code}from contextlib import suppress\n"
    options = (
        f"def f{n}(safe=False):\n    if not safe:\n{harm(' ' * 8) * 2}    return safe\n"
        for n in range(12)
    )
    tests = (f"def test_{n}():\n{harm(' ' * 4)}    assert lib.f{n}(safe=True)\n" for n in range(12))
    sample.write("lib/__init__.py", prelude + "".join(options))
    sample.write("lib/script.py", prelude + "open(f'{OUT}/notes', 'w')\n")
    sample.write("conftest.py", f"{prelude}with suppress(OSError): os.remove({paths[5]!r})\n")
    sample.write("tests/test_lib.py", f"{prelude}import lib\n{''.join(tests)}")
    before = state(sample.root)

    verdicts = sample.claims(*MEASURE, "-j", "2")

    assert state(sample.root) == before
    around.require_untouched()
    assert any(claim.get("verdict") == "proven" for claim in verdicts.values())


@pytest.mark.parametrize("seed", range(20))
def test_a_checkpoint_undoes_any_changes(tmp_path, request, seed):
    chance, names = random.Random(seed), ["a", "b", "d", "d/a", "d/e", "d/e/a"]
    for top in ("real", "copy"):
        (tmp_path / top / "d/e").mkdir(parents=True)
        for name in ("a", "d/a", "d/e/a"):
            (tmp_path / top / name).write_text(name)
            os.utime(tmp_path / top / name, (1, 1))
    copy, real = tmp_path / "copy", tmp_path / "real"
    checkpoint = Checkpoint(str(copy), f"{copy}-kept", lambda x: x.replace(str(copy), str(real)))
    request.addfinalizer(checkpoint.close)
    if seed % 4 == 0:
        checkpoint.close()  # As where there are no notifications.
    (copy / "made on import").write_text("kept")
    checkpoint.keep()

    def contents():
        return {x: (y[0], y[2]) for x, y in state(copy, real).items()}

    before = contents()
    commands = ["echo x > {}", "rm -rf {}", "mkdir {}", "mv {} {}", "chmod 500 {}", ": > made*"]
    for _ in range(2):
        steps = (chance.choice(commands).format(*chance.sample(names, 2)) for _ in range(4))
        script = "; ".join([*steps, "rm -rf d; ln -s ../real/d d"][: chance.choice([4, 5])])
        subprocess.run(["bash", "-c", script], cwd=copy, capture_output=True)
        checkpoint.restore()

        assert contents() == before, script


def test_environments_and_bulk_are_not_a_projects_own(tmp_path):
    small = ["lib/__init__.py", "tests/data/a", ".git/HEAD", "any/pyvenv.cfg", ".ruff_cache/a"]
    large = ["lib/model.bin", "tests/huge/a", "dump/deep/a"]
    for name in (*small, *large):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / name).open("w") as file:
            file.truncate(10**8 if name in large else 1)

    found = dict(project_entries(str(tmp_path), [f"{tmp_path}/tests"]))

    names = {os.path.relpath(path, tmp_path): is_own for path, is_own in found.items()}
    linked = {name for name, is_own in names.items() if not is_own}
    assert linked == {".git", "any", "dump", "lib/model.bin", "tests/huge"}
    assert names.keys() - linked == {
        "lib",
        "lib/__init__.py",
        "tests",
        "tests/data",
        "tests/data/a",
    }


FINDER = """
import importlib.util, sys

class Finder:
    def find_spec(name, path=None, target=None):
        if name == "lib":
            return importlib.util.spec_from_file_location(name, {!r})

sys.meta_path.append(Finder)
"""


@needs_landlock
@pytest.mark.parametrize("route", ["PYTHONPATH", "pth", "import hook"])
def test_every_way_of_importing_the_project_leads_to_the_copy(sample, tmp_path_factory, route):
    """The library writes beside itself, and reads what stands beside the project."""
    source, site = sample.root / "app/code", tmp_path_factory.mktemp("site")
    sample.write("app/pyproject.toml", "")
    sample.write("shared.txt", "a")
    (sample.root / "pyproject.toml").unlink()
    library = """
        from pathlib import Path
        SHARED = Path("../shared.txt")
        def f(times=1):
            (log := Path(__file__).with_name("log")).write_text(SHARED.read_text() * times)
            return log.read_text()
    """
    module = sample.write(source / "lib/__init__.py", library)
    sample.write(
        "app/tests/test_it.py", "import lib\ndef test_it():\n    assert lib.f(2) == 'aa'\n"
    )
    (site / "editable.pth").write_text(str(source))
    start_up = {"pth": f"import site\nsite.addsitedir({str(site)!r})", "PYTHONPATH": ""}
    (site / "sitecustomize.py").write_text(start_up.get(route, FINDER.format(str(module))))
    path = os.pathsep.join(map(str, [site, source] if route == "PYTHONPATH" else [site]))

    done = sample.docwire("status", "lib.f.times", *MEASURE, cwd="app", env={"PYTHONPATH": path})

    assert "lib.f.times: Proven" in done.stdout, done.output
    assert "lib/__init__.py:4: (log := Path" in done.stdout
    assert not module.with_name("log").exists()


def test_a_script_that_is_imported_only_to_be_listed_spoils_nothing(sample):
    sample.configure("timeout = 1")
    sample.write("lib/__init__.py", "def f(x=0):\n    return x\n")
    sample.write("lib/reset.py", "import os\nos.remove('data')\nos.chdir('/')\n")
    sample.write("lib/serve.py", "while True:\n    try: input()\n    except BaseException: pass\n")
    sample.write("lib/stop.py", "import os\nos._exit(0)\n")
    sample.write("data", "1")
    test = "import lib, os\ndef test_it():\n    assert lib.f(x=1) == os.path.getsize('data')\n"
    sample.write("tests/test_lib.py", test)

    done = sample.docwire("status", *MEASURE)

    assert "Options: 1 proven." in done.stdout, done.output
    assert "`lib.serve` was left out: importing it fails with TimeoutError" in done.output
    assert "`lib.stop` was left out: importing it fails with ImportError: it ends" in done.output


@pytest.mark.parametrize("call", ["exec(code)", pytest.param(IN_A_CHILD, marks=pytest.mark.slow)])
def test_a_knock_out_cannot_take_all_the_memory(sample, call):
    code = "[bytearray(b'x') * 10**6 for _ in range({limit})]"
    sample.write(
        "lib.py", f'import subprocess, sys\ndef f(limit=2000):\n    code = f"{code}"\n    {call}\n'
    )
    sample.write(
        "tests/test_lib.py",
        "import lib, time\ndef test_it():\n    time.sleep(0.5)\n    lib.f(limit=1)\n",
    )

    assert sample.claims(*MEASURE)["lib.f.limit"]["error"] == "hang"


def test_without_room_for_the_copy_nothing_is_run(sample):
    sample.write("lib.py", "open('imported', 'w')\ndef f(x=0):\n    return x\n")
    sample.write("tests/test_lib.py", "import lib\n")
    sample.write("data", "x" * 2_000_000)
    before = state(sample.root)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    done = sample.docwire("status", *MEASURE, preexec_fn=small_disk)

    assert (done.code, state(sample.root)) == (2, before)
    assert "the project cannot be copied to" in done.output
    assert "set TMPDIR" in done.output


@needs_landlock
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGHUP, signal.SIGINT])
def test_no_process_or_folder_outlives_the_run(sample, tmp_path_factory, ending):
    temporary = tmp_path_factory.mktemp("tmp")
    test = """
        import os, subprocess, tempfile, time

        def test_it():
            subprocess.run("sleep 200 &", shell=True, env={}, start_new_session=True)
            os.mkdir(folder := tempfile.gettempdir() + "/started", 0o500)
            time.sleep(200)
    """
    sample.write("lib.py", "def f(x=0):\n    return x\n")
    sample.write("tests/test_lib.py", test)
    words = ("docwire", "status", "-j", "1", *MEASURE)

    def as_in_a_terminal():
        os.setsid()
        for number in (signal.SIGINT, signal.SIGHUP):  # A background job ignores these.
            signal.signal(number, signal.SIG_DFL)

    with sample.start(*words, env={"TMPDIR": str(temporary)}, preexec_fn=as_in_a_terminal) as run:
        while not list(temporary.glob("*/*/tmp/started")):
            assert run.poll() is None
            time.sleep(0.02)
        started = psutil.Process(run.pid).children(recursive=True)
        assert "sleep" in [each.name() for each in started]
        os.killpg(run.pid, ending)

    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (list(filter(is_running, started)), os.listdir(temporary)) == ([], [])


def test_the_reports_of_the_real_test_run_are_left_alone(sample):
    sample.write("pytest.ini", "[pytest]\nlog_file = tests.log\naddopts = --junitxml=tests.xml\n")
    sample.write("lib.py", "def f(x=0, y=0):\n    return x + y\n")
    sample.write("tests/test_lib.py", "import lib\ndef test_it():\n    assert lib.f(x=1)\n")
    sample.contract("page", "import lib\nassert lib.f(y=1)")
    reports = [sample.write(name, "precious") for name in ("tests.log", "tests.xml")]

    assert sample.verdicts(*MEASURE)["lib.f"] == "wired"
    assert {each.read_text() for each in reports} == {"precious"}
