"""Keep a generator inside the call that returned it, so that its direct calls meet their guards."""

from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from annotated_agents.pipeline.admission import Admission
from annotated_agents.pipeline.origin import Origin, acting_from

GENERATORS = (GeneratorType, AsyncGeneratorType)


@dataclass
class LateWork:
    """What a call had in force, for the work that its generator does after it has returned."""

    action: object
    origin: Origin
    admission: Admission | None

    def around(self, generator: Any) -> Any:
        """Return a generator that takes each step of another within the call."""
        kind = _Steps if isinstance(generator, Generator) else _AsyncSteps
        return kind(self, generator)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Put the call in force again."""
        admission = self.admission and Admission(self.action, self.admission.entered)
        try:
            with acting_from(self.origin):
                yield
        finally:
            if admission:
                admission.close()


class _Steps(Generator[Any, Any, Any]):
    def __init__(self, work: LateWork, generator: Generator[Any, Any, Any]) -> None:
        self._work, self._generator = work, generator

    def send(self, value: Any) -> Any:
        with self._work.step():
            return self._generator.send(value)

    def throw(self, *error: Any) -> Any:
        with self._work.step():
            return self._generator.throw(*error)


class _AsyncSteps(AsyncGenerator[Any, Any]):
    def __init__(self, work: LateWork, generator: AsyncGenerator[Any, Any]) -> None:
        self._work, self._generator = work, generator

    async def asend(self, value: Any) -> Any:
        with self._work.step():
            return await self._generator.asend(value)

    async def athrow(self, *error: Any) -> Any:
        with self._work.step():
            return await self._generator.athrow(*error)

    async def aclose(self) -> None:
        with self._work.step():
            await self._generator.aclose()
