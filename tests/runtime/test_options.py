"""The options that no page of the docs shows. The status catalog reads this file as evidence.

Most belong to async forms, which the docs describe only as taking the same arguments.
"""

import asyncio
import hashlib
from contextlib import suppress
from typing import Annotated

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from annotated_agents import InDoubtError, LimitError, planning, workflows
from annotated_agents.retrieval import Document, providers
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    AgentDescriptor,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    Contract,
    Goal,
    Idempotent,
    Identity,
    Knowledge,
    KnowledgeType,
    Principal,
    Providers,
    Role,
    Search,
    State,
    Strategy,
    Tool,
    diagnose_knowledge,
)
from annotated_agents.testing import ScriptedLLM, TopicEmbedder, call

ANN = Caller("ann")


def test_achat_and_aforget_keep_callers_and_conversations_apart():
    agent = Agent(llm=ScriptedLLM(*[lambda request: request.messages[0].content] * 5))

    async def talk():
        await agent.achat("one", caller=ANN, conversation="1")
        await agent.achat("two", caller=ANN, conversation="2")
        await agent.aforget(ANN, conversation="1")
        return [await agent.achat("new", caller=ANN, conversation=each) for each in "12"]

    assert asyncio.run(talk()) == ["new", "two"]


def test_aresume_takes_a_caller_and_streams():
    refund, shown = Tool(name="refund")(ApprovalRequired(pause=True)(lambda: None)), []
    agent = Agent(llm=ScriptedLLM(call("refund"), "Done."), tools=[refund])
    with suppress(ApprovalRequiredError):
        agent.chat("Refund me", caller=ANN)
    [request] = agent.approvals.pending()
    agent.approvals.approve(request.id)
    asyncio.run(agent.aresume(request.id, caller=ANN, on_text=shown.append))

    assert shown == ["Done."]


def test_apursue_takes_a_goal_and_a_caller():
    @Goal("is_lit", name="light")
    @Goal("is_warm")
    class House(Role):
        is_lit: Annotated[bool, State] = False
        is_warm: Annotated[bool, State] = False

        @ActionSpec
        @Contract(postconditions=["is_lit"])
        def switch_on(self, caller: Caller) -> None:
            self.is_lit = caller == ANN

    assert asyncio.run(Agent(roles=[House()]).apursue("light", caller=ANN)) == ["switch_on"]


@Tool(requires_confirmation=True)
def reserve() -> str:
    return "reserved"


@planning.Agent
class Concierge:
    @planning.AchievesGoal
    @planning.Action
    async def book(self, seats: int, context: planning.Context) -> str:
        return await context.ai.with_tool_group("tables").agenerate("Book a table")


def arun(*inputs, **options):
    llm = ScriptedLLM(call("reserve"), lambda request: request.messages[-1].content)
    run = planning.arun(Concierge(), *inputs, llm=llm, tool_groups={"tables": [reserve]}, **options)
    return asyncio.run(run)


def test_arun_confirms_streams_and_recovers():
    shown = []
    arun(confirm=lambda _call: True, on_text=shown.append, on_stuck=lambda context: context.add(2))

    assert shown == ["reserved"]


def test_arun_keeps_to_its_limits():
    assert arun(2, max_steps=0).status == "terminated"
    assert arun(2, budget=planning.Budget(max_tokens=1)).status == "terminated"
    with pytest.raises(LimitError):
        arun(2, max_turns=1)


def test_a_workflows_arun_takes_a_mapping():
    flow = workflows.sequence(workflows.Agent(output_key="out")(lambda cups: cups + 1))

    assert asyncio.run(flow.arun({"cups": 1})).scope["out"] == 2


def test_a_condition_can_be_set_to_false():
    @planning.Agent
    class Gate:
        @planning.Action(post=["is_open"])
        def try_key(self, context: planning.Context) -> None:
            context.set_condition("is_open", False)

        @planning.AchievesGoal
        @planning.Action(pre=["is_open"])
        def enter(self) -> str:
            return "inside"

    assert planning.run(Gate()).status == "stuck"


def test_a_principal_can_be_made_with_a_key_of_your_own():
    key, descriptor = Ed25519PrivateKey.from_private_bytes(bytes(32)), Agent().descriptor
    fingerprint = descriptor.fingerprint()
    principal = Principal(Identity(key).did, fingerprint, key.sign(fingerprint.encode()))

    assert principal.attests(descriptor)


def test_a_loaders_dates_decide_recency():
    documents = [Document("old", "tea", 1e9), Document("new", "tea, and much else", 2e9)]
    search = Search(strategy=Strategy.RECENCY, top_k=1)
    source = Knowledge(type=KnowledgeType.DATABASE, location="notes://", search=search)
    agent = Agent(knowledge=[source], providers=Providers(loaders={"notes": lambda _: documents}))

    assert agent.knowledge.search("knowledge", "tea")[0].source == "new"


def test_a_diagnosis_knows_whether_there_is_a_model():
    source = Knowledge(location="notes.md", search=Search(reranker_model="llm"))

    assert diagnose_knowledge([source])[-1].problem
    assert not diagnose_knowledge([source], llm=ScriptedLLM())[-1].problem


@pytest.mark.parametrize(
    ("kind", "loader"), [(KnowledgeType.URL, "url"), (KnowledgeType.DATABASE, "sqlite")]
)
def test_each_type_of_source_is_read_by_its_own_loader(kind, loader):
    def reading(name):
        return lambda _source: [Document("page", f"read as {name}")]

    loaders = {name: reading(name) for name in ("file", "url", "sqlite")}
    source = Knowledge(type=kind, location="somewhere")
    agent = Agent(knowledge=[source], providers=Providers(loaders=loaders))

    assert agent.knowledge.search("knowledge", "read")[0].text == f"read as {loader}"


def test_an_embedder_replaces_the_default_one(monkeypatch):
    monkeypatch.setattr(providers, "MiniLM", lambda: TopicEmbedder(["coffee"]))
    source = Knowledge(type=KnowledgeType.MEMORY, search=Search(strategy=Strategy.SEMANTIC))
    agent = Agent(knowledge=[source], providers=Providers(embedder=TopicEmbedder(["tea", "chai"])))
    agent.knowledge.add("knowledge", "We sell tea.")

    assert len(agent.knowledge.search("knowledge", "chai")) == 1


def test_a_fingerprint_is_the_hash_of_the_descriptors_parts():
    expected = hashlib.sha256(b'["shop.Clerk","",[],""]').hexdigest()

    assert AgentDescriptor(agent_class="shop.Clerk").fingerprint() == expected


@pytest.mark.parametrize(("decide", "state"), [("approve", "approved"), ("reject", "rejected")])
@pytest.mark.parametrize("is_async", [False, True])
async def test_a_decision_is_recorded_with_who_made_it_and_why(agent_with, decide, state, is_async):
    def pay(self) -> None: ...

    agent = agent_with(pay, ApprovalRequired())
    for caller in ("ann", "bob"):
        with pytest.raises(ApprovalRequiredError) as waiting:
            await agent.aexecute_action("pay", caller=Caller(caller))
        if is_async:
            await getattr(agent.approvals, f"a{decide}")(
                waiting.value.approval.id, by="sam", why="Fair"
            )
        else:
            getattr(agent.approvals, decide)(waiting.value.approval.id, by="sam", why="Fair")

    history = await agent.approvals.ahistory("bob")
    assert [(each.state, each.approver, each.note) for each in history] == [(state, "sam", "Fair")]
    assert len(await agent.approvals.aunresumed()) == 2 * (state == "approved")


@pytest.mark.parametrize("took_effect", [False, True])
async def test_aresolve_frees_a_key_only_if_its_call_had_no_effect(agent_with, took_effect):
    def pay(self, order: str) -> None:
        raise TimeoutError

    agent = agent_with(pay, Idempotent(key=["order"]))
    with pytest.raises(TimeoutError):
        await agent.aexecute_action("pay", {"order": "7"})
    [doubted] = await agent.approvals.ain_doubt()
    await agent.approvals.aresolve(doubted.id, took_effect=took_effect)

    with pytest.raises(InDoubtError if took_effect else TimeoutError):
        await agent.aexecute_action("pay", {"order": "7"})


async def test_a_planning_runs_tools_see_its_caller():
    @Tool
    def whoami(caller: Caller) -> str:
        return caller.id

    @planning.Agent
    class Asker:
        @planning.AchievesGoal
        @planning.Action
        def ask(self, context: planning.Context) -> str:
            return context.ai.with_tools(whoami).generate("Who?")

    llm = ScriptedLLM(*[call("whoami"), lambda request: request.messages[-1].content] * 2)
    assert planning.run(Asker(), llm=llm, caller=Caller("ann")).output == "ann"
    assert (await planning.arun(Asker(), llm=llm, caller=Caller("bob"))).output == "bob"
