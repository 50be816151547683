"""Make a project's Hypothesis tests fit to be run in trials."""

import sys
from collections.abc import Iterable

import pytest

_SETTINGS = "_hypothesis_internal_use_settings"
"""Where `@given` keeps the settings of a test. Its own pytest plugin changes them there too."""


def prepare_hypothesis_tests(items: Iterable[pytest.Item]) -> None:
    """Have each such test draw the same examples in every run, and stop at its first failure.

    Shrinking a failure takes long, and explaining it sets a tracer in the place of ours. A stored
    failure would change the next run, and tracing would make a test miss its deadline.
    """
    hypothesis = sys.modules.get("hypothesis")
    methods = (item.obj for item in items if isinstance(item, pytest.Function))
    functions = {getattr(each, "__func__", each): None for each in methods} if hypothesis else {}
    tests = [each for each in functions if hasattr(each, _SETTINGS)]
    if not (hypothesis and tests):
        return
    kept = (hypothesis.Phase.explicit, hypothesis.Phase.generate)
    for test in tests:
        own = getattr(test, _SETTINGS)
        changes = {"phases": [each for each in own.phases if each in kept], "deadline": None}
        setattr(
            test, _SETTINGS, hypothesis.settings(own, **changes, database=None, derandomize=True)
        )
    # This builds a table of Unicode, which would otherwise take seconds in every fork.
    hypothesis.strategies.text().validate()
