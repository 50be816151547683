"""`check --changed` follows what each example looks at, down to the functions that it runs."""

import random
import re
import socket

import pytest

LIBRARY = '''
    import functools, os, pathlib

    BASE = 10

    def _scale():
        return 2

    SCALE = _scale()

    @functools.cache
    def rate():
        return 3

    def add(n=0):
        """Add."""
        return BASE + n * SCALE

    def tax(n=0):
        return n * rate()

    def fee(n=0):
        return n + rate() + int(pathlib.Path(__file__).with_name("fee.txt").read_text())

    def mode(loud=False):
        return os.environ.get("SHOP_MODE", "a") * (1 + loud)

    def spare(n=0):
        return n
'''
PAGES = {
    "add": "assert lib.add(n=1) == 12 and lib.add.__doc__ == 'Add.'",
    "tax": "assert lib.tax(n=1) > 0",
    "fee": "assert lib.fee(n=1) == 9",
    "mode": "assert lib.mode(loud=True) == 'aa'",
    "files": "import os\nassert os.listdir('inbox') == ['letter'] and not os.path.exists('.lock')",
}
EDITS = [
    ("lib.py", "BASE = 10", "BASE = 11"),
    ("lib.py", "return 2", "return 3"),
    ("lib.py", "return 3", "return 4"),
    ("lib.py", '"""Add."""', '"""Sum."""'),
    ("lib.py", "return n * rate()", "return rate()"),
    ("lib.py", "    return n\n", "    return 0\n"),
    ("lib.py", "    return n\n", "    return await n\n"),
    ("lib.py", "    return n * rate()", "    # A new line.\n    return n * rate()"),
    ("fee.txt", "5", "6"),
    ("tests/test_lib.py", "== 1", "in (0, 1)"),
    ("docs/tax.md", "> 0", ">= 0"),
    ("inbox/parcel", None, ""),
    (".lock", None, ""),
    ("docs/conftest.py", None, "import lib\nlib.BASE = 0\n"),
    ("SHOP_MODE", None, "b"),
]


def lay_out(sample):
    catalog = 'page = "status.md"\nsymbols = ["lib"]\nignore = ["lib.rate"]\ntests = ["tests"]'
    sample.configure(f'cwd = "root"\n[tool.docwire.catalog]\n{catalog}')
    sample.write("lib.py", LIBRARY)
    sample.write("fee.txt", "5")
    sample.write("inbox/letter", "")
    sample.write("pytest.ini", "[pytest]\npythonpath = .\n")
    sample.write(
        "tests/test_lib.py", "import lib\ndef test_it():\n    assert lib.spare(n=1) == 1\n"
    )
    for name, code in PAGES.items():
        sample.contract(name, f"import lib\n{code}")
    sample.docwire("update", "-j", "1")
    assert (done := sample.docwire("check", "-j", "1")).code == 0, done.output


def report(done):
    """Return what a check says, without what depends on which pages it ran."""
    findings = sorted(set(re.findall(r"(?m)^(?:\S+:\d+: .*|[+-]\| .*|Catalog: .*)", done.stdout)))
    return done.code, findings, done.stdout.splitlines()[-1]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_after_any_edit_it_says_what_a_full_check_says(sample, seed):
    lay_out(sample)

    for name, old, new in random.Random(seed).sample(EDITS, 3):
        env, file = {name: new} if name.isupper() else {}, sample.root / name
        before = file.read_bytes() if old else None
        if old:
            sample.replace(name, old, new)
        elif not env:
            sample.write(name, new)

        changed = sample.docwire("check", "--changed", "-j", "1", env=env)
        full = sample.docwire("check", "-j", "1", "--", "--color=no", env=env)  # It keeps no cache.

        assert report(changed) == report(full), (name, new)
        file.write_bytes(before) if old else file.unlink(missing_ok=True)
        assert sample.docwire("check", "--changed", "-j", "1").code == 0


@pytest.mark.slow
def test_an_edit_repeats_only_the_examples_that_it_can_reach(sample):
    lay_out(sample)

    def pages_run():
        return re.search(r"Ran (\w+)", sample.docwire("check", "--changed", "-j", "1").stdout)[1]

    sample.replace("lib.py", "n * rate()", "rate() * n")
    assert pages_run() == "1"
    sample.write("docs/prose.md", "A page with no contract.")
    assert pages_run() == "no"
    sample.write("notes.txt", "C code may read this unseen.")
    assert pages_run() == str(len(PAGES))


def test_an_example_that_starts_a_subprocess_runs_again_with_its_knock_outs(
    sample, tmp_path_factory
):
    script = sample.write(tmp_path_factory.mktemp("outside") / "tool.sh", "echo $1")
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib"]')
    sample.write(
        "lib.py", f"import os\ndef f(x=0):\n    return os.popen(f'sh {script} {{x}}').read()"
    )
    sample.contract("page", "import lib\nassert lib.f(x=1) == '1\\n'")
    assert "Catalog: 1 wired." in sample.docwire("check").stdout
    script.write_text("echo 1")

    assert "Catalog: 1 unverified." in sample.docwire("check", "--changed").stdout


def test_a_page_that_asks_about_the_machine_does_not_run_again(sample):
    sample.contract(
        "page", "import platform\nassert platform.platform() and platform.architecture()"
    )
    sample.docwire("check")

    assert "Ran no page" in sample.docwire("check", "--changed").stdout


def test_a_page_that_uses_another_programs_server_always_runs_again(sample):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = "socket.create_connection({}).close()"
        own = "server = socket.create_server(('127.0.0.1', 0))"
        sample.contract("other", f"import socket\n{connect.format(server.getsockname())}")
        sample.contract("own", f"import socket\n{own}\n{connect.format('server.getsockname()')}")
        sample.docwire("check", "-j", "1")

        assert "Ran 1 changed page." in sample.docwire("check", "--changed").stdout


LOOKS = {
    "hidden": "assert open('env/.limit').read() == '3'",
    "page": "assert 'Old' in open('docs/prose.md').read()",
    "variable": "assert os.getenv('SHOP_MODE') is None",
    "environment": "assert not any(name.startswith('SHOP_') for name in os.environ)",
    "missing": "assert not pathlib.Path('env/lock').exists()",
    "size": "assert os.path.getsize('env/sized') == 0",
    "listing": "assert not list(pathlib.Path('env/inbox').glob('*'))",
    "folder": "assert os.listdir('outbox') == []",
    "by_path": "import runpy\nassert runpy.run_path('plugins/late.py')['value']() == 1",
    "cached_first": "assert lib.rate() == 3",
    "cached_again": "assert lib.rate() == 3",
}


def test_each_example_notices_each_kind_of_input_by_itself(sample):
    """The inputs lie in an environment, since a change to other files repeats everything."""
    sample.write("env/pyvenv.cfg", "")
    sample.configure('cwd = "root"\n[tool.docwire.catalog]\nsymbols = ["lib.add"]')
    files = {"env/.limit": "3", "docs/prose.md": "Old", "env/sized": "", "lib.py": LIBRARY}
    for name, text in (files | {"plugins/late.py": "def value():\n    return 1\n"}).items():
        sample.write(name, text)
    for name in ("env/inbox", "outbox"):
        (sample.root / name).mkdir()
    for name, code in (LOOKS | {"untouched": "assert lib.add(n=1) == 12"}).items():
        sample.contract(name, f"import lib, os, pathlib\n{code}")
    assert sample.docwire("check", "-j", "1").code == 0

    for name in ("env/.limit", "docs/prose.md", "env/sized", "env/lock", "env/inbox/letter"):
        sample.write(name, "4")
    sample.replace("plugins/late.py", "1", "2")
    sample.replace("lib.py", "return 3", "return 4")
    (sample.root / "outbox").replace(sample.root / "env/inbox/outbox")
    (sample.root / "outbox").symlink_to("env/inbox")
    done = sample.docwire("check", "--changed", "-j", "1", env={"SHOP_MODE": "live"})

    assert f"Ran {len(LOOKS)} changed pages." in done.stdout
    assert done.stdout.endswith(f"docwire: {len(LOOKS)} failed, 1 passed\n")
