import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLISHED = {
    "SITE_URL": "https://pages.example/docwire/",
    "REPOSITORY_URL": "https://git.example/team/docwire",
}


@pytest.fixture(
    scope="session", params=["mkdocs", pytest.param("zensical", marks=pytest.mark.slow)]
)
def site(request, tmp_path_factory):
    """Our own site as it is published, built strictly by each builder from a copy of its sources."""
    root = tmp_path_factory.mktemp(request.param)
    shutil.copytree(ROOT / "docs", root / "docs")
    shutil.copy(ROOT / "mkdocs.yml", root)
    command = [sys.executable, "-m", request.param, "build", "--strict"]
    done = subprocess.run(
        command,
        cwd=root,
        env=os.environ | PUBLISHED | {"NO_MKDOCS_2_WARNING": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return root / "site"
