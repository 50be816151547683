"""Python runs this at start-up in the programs that a trial starts. See `children`."""

import contextlib
import importlib
import os
import sys

with contextlib.suppress(ValueError):
    sys.path.remove(os.path.dirname(__file__))
# The environment may have a module of this name too, which this one has hidden.
_ours = sys.modules.pop(__name__)
with contextlib.suppress(ImportError):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, _ours)

with contextlib.suppress(Exception):  # The program may run on a Python that has no docwire.
    importlib.import_module("docwire.measure.trial.children").follow()
