"""Tools with which the model keeps facts in a graph."""

from typing import Annotated

import pydantic

from annotated_agents.core.errors import BindingError, ServiceError
from annotated_agents.store.cypher import open_cypher
from annotated_agents.store.facts import Fact, Facts
from annotated_agents.tools.tool import Tool

MAX_FACTS = 100

_Name = Annotated[str, pydantic.Field(pattern=r"[^\s_]", max_length=200)]


class KnowledgeTools:
    """Tools that add, query and remove facts. All callers share the graph.

    Args:
        location: `ladybug://` and a path, which is created if it is missing, or a Neo4j URL.
    """

    def __init__(self, location: str = "ladybug://knowledge.graph") -> None:
        try:
            self._facts = Facts(open_cypher(location))
            self._facts.create_schema()
        except ServiceError as error:
            raise BindingError(f"KnowledgeTools: {error}") from None

    @Tool(description="Remember a fact, such as subject `Ann`, relation `owns`, object `Rex`")
    def add_fact(self, subject: _Name, relation: _Name, object: _Name) -> str:
        """Add a fact, unless it is there."""
        self._facts.add(Fact(subject, relation, object))
        return "The fact is stored."

    @Tool(description=f"List up to {MAX_FACTS} facts whose subject or object is an entity")
    def query_facts(self, entity: _Name) -> list[dict[str, str]]:
        """Return the facts that mention an entity."""
        return [each._asdict() for each in self._facts.about([entity], MAX_FACTS)]

    @Tool(description="Forget a fact, which must be given as `query_facts` lists it")
    def remove_fact(self, subject: _Name, relation: _Name, object: _Name) -> str:
        """Remove a fact."""
        was_there = self._facts.remove(Fact(subject, relation, object))
        return "The fact is removed." if was_there else "There is no such fact."
