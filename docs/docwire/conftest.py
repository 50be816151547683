"""Set-up for the contracts that run docwire itself."""

import pytest


@pytest.fixture(autouse=True)
def _outside_github_actions(monkeypatch: pytest.MonkeyPatch) -> None:
    """Keep GitHub's annotations out of the output that these pages show."""
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
