"""All the sources of one agent, and how their passages reach chat and actions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from annotated_agents.core.annotation import Annotation, Site, suggestion
from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.core.values import as_text
from annotated_agents.retrieval.passages import Document, Grounding
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.knowledge.knowledge import Knowledge, KnowledgeType
from annotated_agents.roles.knowledge.source import LoadedSource
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage


class KnowledgeBase:
    """What `Agent.knowledge` is."""

    def __init__(self, sources: "Sources") -> None:
        self._sources = sources

    def search(self, name: str, query: str) -> Grounding:
        """Return the passages that one source gives for a query."""
        return Grounding(self._named(name).find(query))

    def add(self, name: str, text: str, *, source: str = "") -> None:
        """Add a document to a `MEMORY` source."""
        opened = self._named(name)
        if opened.spec.type != KnowledgeType.MEMORY:
            raise ArgumentError(f"`{name}` is not a MEMORY source")
        opened.add(Document(source or name, text, self._sources.assembly.clock.now()))

    def _named(self, name: str) -> LoadedSource:
        if name not in (opened := self._sources.opened):
            raise ArgumentError(f"there is no source `{name}`{suggestion(name, opened)}")
        return opened[name]


class Sources:
    """Collects the declarations, and reads them all when the first is needed."""

    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self._declared: dict[str, tuple[Knowledge, Site]] = {}
        self._has_keyword = False
        self._used: set[str] = set()
        assembly.briefings.append(self._briefing)
        assembly.finishers.append(self._finish)

    @classmethod
    def of(cls, assembly: Assembly) -> "Sources":
        """Return an agent's."""
        return assembly.provide(cls, lambda: cls(assembly))

    def declare(
        self, sources: Iterable[Knowledge], site: Site, *, is_keyword: bool = False
    ) -> None:
        """Note the sources of the agent or of a role. The keyword's replace the agent's own."""
        if self._has_keyword and site.owner is self.assembly.agent:
            return
        for each in sources:
            each.check(site)
            if each.name in self._declared:
                taken = f"`{each.name}` is taken by {self._declared[each.name][1]}"
                raise site.error(each, taken, "name")
            self._declared[each.name] = each, site
            self._has_keyword |= is_keyword

    @cached_property
    def opened(self) -> dict[str, LoadedSource]:
        """The enabled sources that could be read."""
        providers, models = self.assembly.provide(Providers), self.assembly.models
        tried = [
            LoadedSource(spec, site, providers, models)
            for spec, site in self._declared.values()
            if spec.enabled
        ]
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
        owners = (id(action.site.owner), id(self.assembly.agent))
        visible = [name for name, (_, site) in self._declared.items() if id(site.owner) in owners]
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

        def retrieve(call: Call, proceed: Handler) -> Any:
            found = (each for source in sources for each in source.find(_query(source, call)))
            return proceed(replace(call, grounding=Grounding(found)))

        action.wrap(Stage.RETRIEVAL, retrieve)

    def _finish(self) -> None:
        for name, each in self.opened.items():
            if _query_param(each) and each.spec.search and name not in self._used:
                each.site.warn(
                    each.spec.search, f"is set, but no action names `{name}`", "query_param"
                )

    def _briefing(self, question: str) -> str:
        sources = (each for each in self.opened.values() if not _query_param(each))
        return Grounding(found for each in sources for found in each.find(question)).as_prompt()


def _query_param(source: LoadedSource) -> str:
    return source.spec.search.query_param if source.spec.search else ""


def _query(source: LoadedSource, call: Call) -> str:
    if name := _query_param(source):
        return as_text(call.arguments[name])
    return "\n".join(each for each in call.arguments.values() if isinstance(each, str))
