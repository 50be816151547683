"""Let stages read an iterator without using it up.

An iterator travels through the stages as a list. The method and the caller get an iterator again.
"""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any

from annotated_agents.core.execution import invoke
from annotated_agents.store.codec import Storable


class _Items(list[Any], Storable):
    """The items of an iterator."""

    stored_as = list


class _AsyncItems(list[Any], Storable):
    """The items of an asynchronous iterator."""

    stored_as = list


async def listed(value: Any) -> Any:
    """Return an iterator's items as a list, and any other value unchanged."""
    if hasattr(value, "read"):  # A file is an iterator too, but its lines cannot stand in for it.
        return value
    if isinstance(value, Iterator):
        return await invoke(_Items, value)
    if isinstance(value, AsyncIterator):
        return await invoke(_collect, value)
    return value


def unlisted(value: Any) -> Any:
    """Return a new iterator over a list that `listed` made, and any other value unchanged."""
    if isinstance(value, _Items):
        return iter(value)
    return _replay(value) if isinstance(value, _AsyncItems) else value


async def _collect(items: AsyncIterator[Any]) -> _AsyncItems:
    return _AsyncItems([each async for each in items])


async def _replay(items: Iterable[Any]) -> AsyncIterator[Any]:
    for each in items:
        yield each
