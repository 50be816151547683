"""Facts in a graph: `(:Entity {id, name})-[:FACT {relation}]->(:Entity)`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from annotated_agents.store.cypher import Cypher, Rows

_SCHEMA = {
    "ladybug": (
        "CREATE NODE TABLE IF NOT EXISTS Entity(id STRING PRIMARY KEY, name STRING)",
        "CREATE REL TABLE IF NOT EXISTS FACT(FROM Entity TO Entity, relation STRING)",
    ),
    "neo4j": ("CREATE CONSTRAINT IF NOT EXISTS FOR (e:Entity) REQUIRE e.id IS UNIQUE",),
}
_EVERY = "MATCH (s:Entity)-[f:FACT]->(o:Entity)"
_COLUMNS = "s.name AS subject, f.relation AS relation, o.name AS object"
_ORDER = "subject, relation, object LIMIT $limit"

_ADD = """MERGE (s:Entity {id: $subject_id}) ON CREATE SET s.name = $subject
MERGE (o:Entity {id: $object_id}) ON CREATE SET o.name = $object
MERGE (s)-[:FACT {relation: $relation}]->(o)"""
_REMOVE = f"""{_EVERY} WHERE s.id = $subject_id AND f.relation = $relation AND o.id = $object_id
DELETE f RETURN count(*) AS removed"""
_REMOVE_UNUSED = """MATCH (e:Entity) WHERE e.id IN $ids
AND NOT EXISTS { MATCH (e)-[:FACT]-(:Entity) } DELETE e"""
_ABOUT = f"{_EVERY} WHERE s.id IN $ids OR o.id IN $ids RETURN {_COLUMNS} ORDER BY {_ORDER}"
# Each word comes with a space before it, and must begin one of the fact's words.
_HAS_WORD = " OR ".join(
    f"{each} CONTAINS word OR {each} STARTS WITH ltrim(word)"
    for each in ("s.id", "f.relation", "o.id")
)
_MATCHING = f"""{_EVERY} UNWIND $words AS word WITH s, f, o, word WHERE {_HAS_WORD}
RETURN {_COLUMNS}, count(word) AS hits ORDER BY hits DESC, {_ORDER}"""


class Fact(NamedTuple):
    """That one entity has a relation to another."""

    subject: str
    relation: str
    object: str

    def __str__(self) -> str:
        return " ".join(self)


class Facts:
    """Names and relations that differ only in letter case, spaces or underscores are the same."""

    def __init__(self, graph: Cypher) -> None:
        self._graph = graph

    def create_schema(self) -> None:
        """Make the graph ready to hold facts, unless it is."""
        for statement in _SCHEMA[self._graph.kind]:
            self._graph.write(statement, {})

    def add(self, fact: Fact) -> None:
        """Add a fact, unless it is there."""
        names = {"subject": fact.subject.strip(), "object": fact.object.strip()}
        self._graph.write(_ADD, _ids(fact) | names)

    def remove(self, fact: Fact) -> bool:
        """Remove a fact, and any entity that only it mentioned. Return whether it was there."""
        rows = self._graph.write(_REMOVE, _ids(fact))
        self._graph.write(_REMOVE_UNUSED, {"ids": [_id(fact.subject), _id(fact.object)]})
        return any(row["removed"] for row in rows)

    def about(self, names: Collection[str], limit: int) -> list[Fact]:
        """Return the facts that mention any of some entities."""
        return _facts(self._graph.read(_ABOUT, {"ids": list(map(_id, names)), "limit": limit}))

    def search(self, words: Sequence[str], limit: int) -> list[Fact]:
        """The best matches fill half of the places, and the facts beside them fill the rest."""
        parameters = {"words": [f" {_id(each)}" for each in words], "limit": limit}
        matches = _facts(self._graph.read(_MATCHING, parameters))
        if not (best := matches[: (limit + 1) // 2]):
            return []
        near = self.about(
            {name for fact in best for name in (fact.subject, fact.object)}, 2 * limit
        )
        return list(dict.fromkeys([*best, *near, *matches]))[:limit]


def _id(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _ids(fact: Fact) -> dict[str, str]:
    return {
        "subject_id": _id(fact.subject),
        "relation": _id(fact.relation),
        "object_id": _id(fact.object),
    }


def _facts(rows: Rows) -> list[Fact]:
    return [Fact(row["subject"], row["relation"], row["object"]) for row in rows]
