"""Graphs that are asked at each search, the kit that writes facts, and diagnostics."""

import socket
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import neo4j
import pytest

from annotated_agents import BindingError, BindingWarning
from annotated_agents.retrieval import Document
from annotated_agents.roles import (
    Agent,
    BuiltInTool,
    Knowledge,
    KnowledgeType,
    Providers,
    Search,
    SearchError,
    Strategy,
    diagnose_knowledge,
)
from annotated_agents.store.cypher import open_cypher
from annotated_agents.testing import ScriptedLLM, call
from annotated_agents.tools import KnowledgeTools

GRAPH = "ladybug://knowledge.graph"


def graph(location=GRAPH, **options):
    return Knowledge(type=KnowledgeType.GRAPH, location=location, **options)


def texts(agent, query):
    return [each.text for each in agent.knowledge.search("knowledge", query)]


def test_what_the_model_adds_and_removes_is_what_the_next_search_finds():
    fact = {
        "subject": 'Ann\'s "tea"',
        "relation": "IS_MADE_with",
        "object": "Milk}) DETACH DELETE s //",
    }
    llm = ScriptedLLM(
        *([call("add_fact", **fact)] * 2, call("query_facts", entity='ann\'s  "TEA"'), "Noted."),
        *([call("remove_fact", **fact)] * 2, "Forgotten."),
    )
    agent = Agent(llm=llm, tools=[BuiltInTool.KNOWLEDGE_TOOLS], knowledge=[graph()])

    assert agent.chat("Remember").messages[-2].content.count("subject") == 1
    assert texts(agent, "milk") == ['Ann\'s "tea" is made with Milk}) DETACH DELETE s //']
    removals = [each.content for each in agent.chat("Forget the milk").messages[1:3]]
    assert removals == ["The fact is removed.", "There is no such fact."]
    assert "DETACH" in llm.requests[3].system
    assert (texts(agent, "milk"), open_cypher(GRAPH).read("MATCH (e) RETURN e.id", {})) == ([], [])


def test_a_search_adds_the_facts_beside_its_matches():
    kit = KnowledgeTools()
    for fact in ("scone contains butter", "butter is dairy", "steak is meat", "tea is hot"):
        kit.add_fact(*fact.split())
    agent = Agent(knowledge=[graph()])

    assert texts(agent, "What is in a scone?") == ["scone contains butter", "butter is dairy"]
    assert (texts(agent, "tea"), texts(agent, "?!")) == (["tea is hot"], [])


def test_a_query_of_your_own_gets_parameters_and_cannot_write():
    KnowledgeTools().add_fact("Tea", "is", "hot")
    query = "MATCH (e:Entity) WHERE e.id IN $words RETURN e.name AS source, $query AS asked"
    agent = Agent(knowledge=[graph(query=query)])
    [found] = agent.knowledge.search("knowledge", "tea' OR true")

    assert (found.source, found.text) == ("Tea", "asked: tea' OR true")
    with pytest.raises(BindingError, match="read-only"):
        Agent(knowledge=[graph(query="MATCH (e:Entity) DETACH DELETE e")])
    with pytest.raises(BindingError, match="its own searching"):
        Agent(knowledge=[graph(search=Search(strategy=Strategy.KEYWORD))])
    Path("knowledge.graph").unlink()
    with pytest.raises(SearchError, match="there is no graph"):
        texts(agent, "tea")


def test_threads_can_write_and_search_at_once(at_once):
    kit, numbers = KnowledgeTools(), iter(range(6))
    agent = Agent(knowledge=[graph(search=Search(top_k=20))])
    at_once(lambda: (kit.add_fact("tea", "has", f"leaf {next(numbers)}"), texts(agent, "tea")), 6)

    assert len(texts(agent, "tea")) == 6


def test_a_store_of_your_own_is_read_again_for_each_search():
    documents = [Document("a", "green tea")]
    store = SimpleNamespace(documents=lambda: documents, links=lambda source: [])
    agent = Agent(knowledge=[graph("mine")], providers=Providers(graph=lambda source: store))
    documents[:] = [Document("b", "black tea")]

    assert texts(agent, "tea") == ["black tea"]


@pytest.mark.parametrize("scheme", ["nosuchgraph", "bolt", "neo4j"])
def test_a_graph_that_cannot_be_opened_is_named_without_its_password(scheme):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        location = f"{scheme}://ann:s3cret@127.0.0.1:{unused.getsockname()[1]}"
        for build in (lambda: Agent(knowledge=[graph(location)]), lambda: KnowledgeTools(location)):
            with pytest.raises(BindingError, match=rf"{scheme}://ann:\*\*\*@") as raised:
                build()
            assert "s3cret" not in str(raised.value)


def test_neo4j_is_sent_the_same_queries_in_read_sessions(monkeypatch):
    """No server is at hand, so the embedded engine answers in place of the driver's sessions."""
    KnowledgeTools().add_fact("tea", "is", "hot")
    opened = []

    def run(query, given):
        return SimpleNamespace(data=lambda: open_cypher(GRAPH).read(query.text, given))

    def session(**options):
        opened.append(options)
        return nullcontext(SimpleNamespace(run=run))

    def driver(uri, auth):
        assert (uri, auth) == ("neo4j+s://127.0.0.1:1", ("ann", "p@ss"))
        return SimpleNamespace(session=session, close=lambda: None)

    monkeypatch.setattr(neo4j.GraphDatabase, "driver", driver)
    agent = Agent(knowledge=[graph("neo4j+s://ann:p%40ss@127.0.0.1:1/shop")])

    assert texts(agent, "tea") == ["tea is hot"]
    assert opened == [{"database": "shop", "default_access_mode": "READ"}] * len(opened)


def test_an_agent_says_what_each_source_resolved_to():
    KnowledgeTools()
    sources = [
        graph(search=Search(reranker_model="llm")),
        Knowledge(name="gone", location="gone"),
        Knowledge(name="remote", type=KnowledgeType.DATABASE, location="oracle://ann:s3cret@db"),
        Knowledge(name="off", location="off", enabled=False),
    ]
    with pytest.warns(BindingWarning):
        report = Agent(llm=ScriptedLLM(), knowledge=sources).knowledge.diagnose()

    assert [(each.source, each.member, each.provider, bool(each.problem)) for each in report] == [
        ("knowledge", "graph", "CypherGraph (ladybug)", False),
        ("knowledge", "reranker_model", "llm", False),
        ("gone", "type", "load_files", True),
        ("remote", "type", "", True),
        ("off", "enabled", "", True),
    ]
    assert "s3cret" not in repr(report)
    assert "is not `ladybug://`" in diagnose_knowledge([graph("other://x")])[0].problem
