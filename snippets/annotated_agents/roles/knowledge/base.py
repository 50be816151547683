"""All the sources of one agent, and how their passages reach chat and actions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from annotated_agents.core.annotation import Annotation, Site, suggestion
from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.core.execution import Runner, invoke_abandonable
from annotated_agents.core.values import as_text
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.retrieval.passages import Document, Grounding
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.binding.annotation import is_on_role
from annotated_agents.roles.binding.models import AgentModels
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.roles.knowledge.diagnostics import Diagnosis, look_up_all
from annotated_agents.roles.knowledge.knowledge import Knowledge, KnowledgeType
from annotated_agents.roles.knowledge.source import LoadedSource


class KnowledgeBase:
    """The knowledge sources of a running agent, which `Agent.knowledge` returns."""

    def __init__(self, sources: "Sources", runner: Runner, clock: Clock) -> None:
        self._sources, self._runner, self._clock = sources, runner, clock

    def search(self, name: str, query: str) -> Grounding:
        """Return the passages that one source gives for a query."""
        return self._runner.run_sync(_found([self._named(name)], lambda _source: query))

    async def asearch(self, name: str, query: str) -> Grounding:
        """Do what `search` does, without blocking the event loop."""
        return await self._runner.run_async(_found([self._named(name)], lambda _source: query))

    def add(self, name: str, text: str, *, source: str = "") -> None:
        """Add a document to a `MEMORY` source.

        Args:
            name: The name of the knowledge source.
            text: The document's text. It is indexed at the next search.
            source: What the model should cite the document as; by default `name`.
        """
        opened = self._named(name)
        if opened.spec.type != KnowledgeType.MEMORY:
            raise ArgumentError(f"`{name}` is not a MEMORY source")
        opened.add(Document(source or name, text, self._clock.now()))

    def diagnose(self) -> list[Diagnosis]:
        """Return which loader, graph store and providers each source has, or why it has none."""
        return list(self._sources.diagnose())

    def _named(self, name: str) -> LoadedSource:
        if name not in (opened := self._sources.opened):
            raise ArgumentError(f"there is no source `{name}`{suggestion(name, opened)}")
        return opened[name]


class Sources:
    """Collects the declarations, and reads them all when the first is needed."""

    def __init__(self, providers: Providers, models: AgentModels, prompt: SystemPrompt) -> None:
        self._providers, self._models, self._prompt = providers, models, prompt
        self._declared: dict[str, tuple[Knowledge, Site]] = {}
        self._has_keyword = False
        self._used: set[str] = set()

    def declare(
        self, sources: Iterable[Knowledge], site: Site, *, is_keyword: bool = False
    ) -> None:
        """Note the sources of the agent or of a role. The keyword's replace the agent's own."""
        if self._has_keyword and not is_on_role(site):
            return
        for each in sources:
            each.check(site)
            if each.name in self._declared:
                taken = f"`{each.name}` is taken by {self._declared[each.name][1]}"
                raise site.error(each, taken, "name")
            self._declared[each.name] = each, site
            self._has_keyword |= is_keyword

    def diagnose(self) -> Iterator[Diagnosis]:
        """Look each source's providers up, and add what came of reading it."""
        for name, (spec, site) in self._declared.items():
            if not spec.enabled:
                yield Diagnosis(name, "enabled", "the source is disabled")
                continue
            reader, *others = look_up_all(spec, self._providers, partial(self._models.of, site))
            tried = self._tried[name]
            fault = tried.fault or "; ".join(f"skips {each}" for each in tried.skipped)
            yield from (replace(reader, problem=reader.problem or fault), *others)

    @cached_property
    def _tried(self) -> dict[str, LoadedSource]:
        return {
            name: LoadedSource(spec, site, self._providers, self._models)
            for name, (spec, site) in self._declared.items()
            if spec.enabled
        }

    @cached_property
    def opened(self) -> dict[str, LoadedSource]:
        """The enabled sources that could be read."""
        tried = list(self._tried.values())
        if tried and all(each.fault for each in tried):
            faults = "; ".join(f"`{each.spec.name}`: {each.fault}" for each in tried)
            raise BindingError(f"{tried[0].site}: no @Knowledge source can be read: {faults}")
        for each in tried:
            problems = (
                [f"is skipped: {each.fault}"]
                if each.fault
                else [f"skips {what}" for what in each.skipped]
            )
            for problem in problems:
                each.site.warn(each.spec, f"`{each.spec.name}` {problem}")
        return {each.spec.name: each for each in tried if not each.fault}

    def ground(self, action: Action, names: Sequence[str], annotation: Annotation) -> None:
        """Add the stage that gives an action its passages."""
        visible = [
            name
            for name, (_, site) in self._declared.items()
            if site.owner is action.site.owner or not is_on_role(site)
        ]
        for name in names:
            action.site.require_known(
                annotation, "knowledge", name, visible, "a source of its role"
            )
            if (search := self._declared[name][0].search) and search.query_param:
                known = action.signature.parameters
                action.site.require_known(
                    search, "query_param", search.query_param, known, "a parameter"
                )
        self._used.update(names)
        sources = [self.opened[name] for name in names if name in self.opened]

        async def retrieve(call: Call, proceed: Handler) -> Any:
            passages = await _found(sources, lambda source: _query(source, call))
            return await proceed(replace(call, passages=passages))

        action.wrap(Stage.RETRIEVAL, retrieve)

    def finish(self) -> None:
        """Read every source, and warn of a search setting that nothing uses."""
        for name, each in self.opened.items():
            if _query_param(each) and each.spec.search and name not in self._used:
                each.site.warn(
                    each.spec.search, f"is set, but no action names `{name}`", "query_param"
                )

    async def describe(self, question: str) -> str:
        """Return the paragraph that gives the model the passages for a question."""
        sources = [
            each
            for each in self.opened.values()
            if not _query_param(each) and self._prompt.may_show(each.site.owner)
        ]
        return (await _found(sources, lambda _source: question)).as_prompt()


async def _found(
    sources: Sequence[LoadedSource], query_for: Callable[[LoadedSource], str]
) -> Grounding:
    found = [await invoke_abandonable(each.find, query_for(each)) for each in sources]
    return Grounding(passage for passages in found for passage in passages)


def _query_param(source: LoadedSource) -> str:
    return source.spec.search.query_param if source.spec.search else ""


def _query(source: LoadedSource, call: Call) -> str:
    if name := _query_param(source):
        return as_text(call.arguments[name])
    return "\n".join(each for each in call.arguments.values() if isinstance(each, str))
