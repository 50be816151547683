"""An xdist scheduler that sends whole pages, and never runs a crashed contract again."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pytest

from docwire.plugin import private

WorkerController = Any

# A worker holds an item back until it knows the next one.
_FEWEST_PENDING = 3


class Position(NamedTuple):
    """Where an item belongs in the run. Items are run in the order of their positions."""

    page: str
    group: int
    variant: str
    number: int
    """The contract's place in its group."""


class PageScheduler:
    """Implements xdist's `Scheduling` protocol."""

    def __init__(
        self, config: pytest.Config, position: Callable[[str], Position], *, reuses_workers: bool
    ) -> None:
        """Without `reuses_workers`, each worker is stopped after one page."""
        self._reuses_workers = reuses_workers
        self._expected_nodes = private.worker_count(config)
        self._position = position
        self._ids: list[str] = []
        self._queue: deque[list[int]] | None = None
        self._pending: dict[WorkerController, deque[int]] = {}
        self._indexes: dict[WorkerController, dict[str, int]] = {}
        self.orphans: list[str] = []
        """The contracts that cannot run, because an earlier one in their group crashed."""

    @property
    def nodes(self) -> list[WorkerController]:
        """The workers that are up."""
        return list(self._pending)

    @property
    def collection_is_completed(self) -> bool:
        """Whether all the workers that were started first have collected their items."""
        return len(self._indexes) >= self._expected_nodes

    @property
    def tests_finished(self) -> bool:
        """Whether every item has been sent to a worker."""
        return self._queue is not None and not self._queue

    @property
    def has_pending(self) -> bool:
        """Whether anything is still to run."""
        return bool(self._queue) or any(self._pending.values())

    def add_node(self, node: WorkerController) -> None:
        """Add a worker."""
        self._pending[node] = deque()

    def add_node_collection(
        self, node: WorkerController, collection: Sequence[str], *_: Any
    ) -> None:
        """Note a worker's items. Each worker may hold them in an order of its own."""
        self._indexes[node] = {name: index for index, name in enumerate(collection)}
        self._ids = self._ids or list(collection)

    def schedule(self) -> None:
        """Queue the pages, and give every worker some."""
        if self._queue is None:
            order = sorted(range(len(self._ids)), key=lambda n: self._position(self._ids[n]))
            self._queue = deque(self._by_page(order))
        for least in (1, _FEWEST_PENDING):
            for node in self.nodes:
                self._feed(node, least)

    def mark_test_complete(
        self, node: WorkerController, item_index: int, duration: float = 0
    ) -> None:
        """Note that a worker has finished an item. It does so in the order they were sent."""
        self._pending[node].popleft()
        self._feed(node, _FEWEST_PENDING)

    def mark_test_pending(self, item: str) -> None:
        """Queue an item again, as a plugin that retries crashed tests may ask."""
        assert self._queue is not None
        self._queue.appendleft([self._ids.index(item)])

    def remove_node(self, node: WorkerController) -> str | None:
        """Queue what a worker left undone, and return the contract that it died in."""
        pending = [self._ids[index] for index in self._pending[node]]
        left = self._pending.pop(node)
        if not pending or self._queue is None:
            return None
        run = self._position(pending[0])[:3]
        self.orphans = [name for name in pending[1:] if self._position(name)[:3] == run]
        self._queue.extendleft(self._by_page(list(left)[1 + len(self.orphans) :]))
        return pending[0]

    def _by_page(self, indexes: list[int]) -> list[list[int]]:
        pages: dict[str, list[int]] = {}
        for index in indexes:
            pages.setdefault(self._position(self._ids[index]).page, []).append(index)
        return list(pages.values())

    def _feed(self, node: WorkerController, least: int) -> None:
        if node not in self._indexes or node.shutting_down:
            return
        while self._queue and len(self._pending[node]) < least:
            page = self._queue.popleft()
            self._pending[node] += page
            node.send_runtest_some([self._indexes[node][self._ids[index]] for index in page])
            if not self._reuses_workers:
                node.shutdown()
                return
