"""Set-up for the contracts that run docwire itself."""

import pytest


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch: pytest.MonkeyPatch) -> None:
    """Keep GitHub's annotations out of these pages' output, and pytest's cache out of tox's."""
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.delenv("TOX_ENV_DIR", raising=False)
