"""The `raises` and `match` options."""

import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from docwire.contracts.failures import ASSERT_VALUES
from docwire.contracts.limits import Stopped
from docwire.findings import FindingError
from docwire.pages.model import Contract


@contextmanager
def expecting(contract: Contract, namespace: dict[str, Any]) -> Iterator[None]:
    """Require the body to raise what the contract says it raises."""
    raises, match = contract.options.raises, contract.options.match
    try:
        yield
    except (Stopped, FindingError):
        raise
    except BaseException as error:
        if not _is_named(error, raises, namespace):
            error.add_note(f"The contract was expected to raise {raises}.")
            raise
        texts = [str(error), vars(error).get(ASSERT_VALUES), *getattr(error, "__notes__", ())]
        if not re.search(match, "\n".join(filter(None, texts))):
            error.add_note(f"The message was expected to match `{match}`.")
            raise
    else:
        raise FindingError(
            contract.where, f"the contract was expected to raise {raises}, but it raised nothing"
        )


def _is_named(error: BaseException, name: str, namespace: dict[str, Any]) -> bool:
    """Whether an error is of the named class. A name that is not defined is compared as text."""
    head, *path = name.split(".")
    with suppress(ImportError, AttributeError, TypeError, ValueError):
        if head in namespace:
            named = namespace[head]
            for attribute in path:
                named = getattr(named, attribute)
            return isinstance(error, named)
        if path:
            return isinstance(error, pkgutil.resolve_name(name))
    return any(name in (each.__name__, each.__qualname__) for each in type(error).__mro__)
