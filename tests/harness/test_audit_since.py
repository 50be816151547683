"""`--since`: only what a change brought is reported, and the repository is only read."""

import subprocess

import pytest

from docwire.audit.packages import select
from docwire.audit.run import ALL_RULES, Audit
from docwire.audit.since import Baseline
from docwire.findings import UsageError

OLD = "def scale(value, digits=2):\n    return round(value, 2)\n"
NEW = "def shift(value, digits=2):\n    return value + 1\n"


class Repository:
    def __init__(self, root):
        self.root = root

    def git(self, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *words]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True).stdout

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", "--allow-empty")

    def new_since(self, ref):
        selection = select(["shop"], self.root, self.root)
        baseline, audit = Baseline(ref, selection), Audit(selection, self.root, rules=ALL_RULES)
        return [each.symbol for each in baseline.new_findings(audit, audit.report().alarms)]


@pytest.fixture
def shop(tmp_path):
    shop = Repository(tmp_path / "the shop")
    shop.write("shop/__init__.py", "")
    shop.write("shop/tills.py", OLD)
    shop.git("init", "-q", "-b", "main")
    shop.commit()
    return shop


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("shop/tills.py", f"import os\n\n\n{OLD}"),
        ("shop/tills.py", OLD.replace("\n", "\r\n")),
        ("shop/tills.py", OLD.replace("digits=2", "\n    digits: int = 3,\n")),
        ("shop/tills.py", OLD.replace("scale", "resize")),
        ("shop/parts/scales.py", OLD),
    ],
    ids=["shifted", "line ends", "edited", "renamed", "moved"],
)
def test_an_old_finding_is_not_new(name, text, shop):
    (shop.root / "shop/tills.py").unlink()
    shop.write(name, text)
    assert shop.new_since("HEAD") == []


def test_a_package_that_moves_is_not_new(shop):
    (shop.root / "src").mkdir()
    shop.git("mv", "shop", "src/shop")
    assert shop.new_since("HEAD") == []


def test_a_second_finding_like_an_old_one_is_new_and_nothing_is_written(shop):
    shop.write("shop/a.py", OLD.replace("scale", "resize"))
    shop.write("shop/tills.py", NEW + OLD)
    before = {each: each.read_bytes() for each in shop.root.rglob("*") if each.is_file()}
    assert shop.new_since("HEAD") == ["shop.a.resize", "shop.tills.shift"]
    assert {each: each.read_bytes() for each in shop.root.rglob("*") if each.is_file()} == before


def test_a_loss_is_new_when_its_last_use_goes_from_another_file(shop):
    shop.write("shop/dials.py", "class Dial:\n  def __init__(self, tint=0): self._tint = tint")
    shop.write("shop/paint.py", "def paint(dial): return dial._tint + 1")
    shop.commit()
    shop.write("shop/paint.py", "")
    assert shop.new_since("HEAD") == ["shop.dials.Dial"]


def test_a_branch_is_not_blamed_for_what_main_has_fixed_since(shop):
    shop.git("branch", "feature")
    shop.write("shop/tills.py", "")
    shop.commit()
    shop.git("switch", "-q", "feature")
    assert shop.new_since("main") == []


def test_a_hooks_variables_do_not_mislead_it(shop, monkeypatch):
    monkeypatch.setenv("GIT_DIR", ".git")
    assert shop.new_since("HEAD") == []


@pytest.mark.parametrize("ref", ["nowhere", "", "--help", "HEAD:shop", "HEAD~1"])
def test_a_bad_ref_is_refused(ref, shop):
    with pytest.raises(UsageError, match="is not a commit"):
        shop.new_since(ref)


def test_a_shallow_clone_says_how_to_get_the_history(shop, tmp_path):
    shop.commit()
    shop.git("clone", "-q", "--depth=1", shop.root.as_uri(), str(tmp_path / "shallow"))
    shallow = Repository(tmp_path / "shallow")
    assert shallow.new_since("HEAD") == []
    with pytest.raises(UsageError, match="shallow clone; run `git fetch --unshallow`"):
        shallow.new_since("HEAD~1")


def test_a_folder_outside_git_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    (loose := Repository(tmp_path)).write("shop.py", OLD)
    with pytest.raises(UsageError, match="needs git history"):
        loose.new_since("HEAD")
