"""The options that no page of the docs shows. The status catalog reads this file as evidence.

Most belong to async forms, which the docs describe only as taking the same arguments.
"""

import asyncio
import hashlib
import io
import os
import socket
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from annotated_agents import InDoubtError, LimitError, ToolTimeoutError, planning, workflows
from annotated_agents.guards.confinement import why_unavailable
from annotated_agents.retrieval import Document, providers
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    AgentDescriptor,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    ConsoleChannel,
    Contract,
    EventHandler,
    Goal,
    Idempotent,
    Identity,
    Knowledge,
    KnowledgeType,
    LLMSpec,
    Principal,
    Providers,
    Role,
    Sandbox,
    Search,
    Security,
    State,
    StateMachine,
    Strategy,
    Tool,
    Transition,
    WebSocketChannel,
    diagnose_knowledge,
)
from annotated_agents.testing import ModelServer, ScriptedLLM, TopicEmbedder, call
from annotated_agents.tools import KnowledgeTools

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


KINDS = {
    "sequence": lambda step, **options: workflows.sequence(step, **options),
    "parallel": lambda step, **options: workflows.parallel(step, **options),
    "loop": lambda step, **options: workflows.loop(step, max_iterations=1, **options),
    "conditional": lambda step, **options: workflows.conditional(
        (lambda scope: True, step), **options
    ),
    "supervisor": lambda step, **options: workflows.supervisor(step, max_invocations=1, **options),
}


@pytest.mark.parametrize("kind", KINDS)
async def test_each_kind_of_workflow_resumes_from_its_store(kind):
    @workflows.Agent(output_key="paid")
    @ApprovalRequired
    def pay() -> bool:
        return True

    def build():
        return KINDS[kind](pay, name="shop", store="runs.db", llm=ScriptedLLM(call("pay")))

    with pytest.raises(ApprovalRequiredError) as waiting:
        build().run(request="Pay", caller=Caller("ann"))
    build().approvals.approve(approval := waiting.value.approval.id)

    assert (await build().aresume(approval, caller=Caller("ann"))).scope["paid"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_workflow_takes_its_model_from_outside(kind):
    @workflows.Agent
    @workflows.Prompt("Hello")
    def greet() -> str: ...

    with ModelServer(*[call("greet")] * (kind == "supervisor"), "Hi.") as server:
        llm = LLMSpec(provider="openai_compatible", endpoint=server.url, model="small")
        KINDS[kind](greet, llm=llm, llm_config={kind: {"model": "large"}}).run(request="Greet")

    assert {each.body["model"] for each in server.requests} == {"large"}


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_plan_resumes_from_its_store_with_a_model_from_outside(is_async):
    @planning.Agent(name="shop")
    class Shop:
        @planning.AchievesGoal
        @planning.Action
        @ApprovalRequired
        def greet(self, context: planning.Context) -> str:
            return context.ai.generate("Hello")

    with pytest.raises(ApprovalRequiredError) as waiting:
        planning.run(Shop(), store="runs.db")
    planning.approvals(Shop(), "runs.db").approve(approval := waiting.value.approval.id)
    with ModelServer("Hi.") as server:
        llm = LLMSpec(provider="openai_compatible", endpoint=server.url, model="small")
        config = {"shop": {"model": "large"}}
        if is_async:
            await planning.arun(
                Shop(), store="runs.db", resume=approval, llm=llm, llm_config=config
            )
        else:
            planning.run(Shop(), store="runs.db", resume=approval, llm=llm, llm_config=config)

    assert [each.body["model"] for each in server.requests] == ["large"]


async def test_an_async_call_changes_the_state_of_its_own_conversation():
    @StateMachine
    class Desk(Role):
        @ActionSpec
        @Transition(to="closed")
        def close(self) -> None: ...

    agent = Agent(roles=[Desk()])
    await agent.aexecute_action("close", conversation="7")

    assert [(each.id, each.states) for each in agent.conversations.of()] == [
        ("7", {"state": "closed"})
    ]


async def test_the_console_speaks_as_its_sender_in_its_thread():
    agent, ann = Agent(llm=ScriptedLLM("Hello.")), Caller("ann")
    await ConsoleChannel(agent, sender=ann, thread="7", lines=io.StringIO("Hi")).run()

    assert [each.content for each in agent.conversations.messages(ann, "7")] == ["Hi", "Hello."]


async def test_a_websocket_channel_listens_where_it_is_told():
    with socket.create_server(("127.0.0.2", 0)) as probe:
        port = probe.getsockname()[1]
    async with WebSocketChannel(Agent(), lambda headers: None, host="127.0.0.2", port=port):
        reader, writer = await asyncio.open_connection("127.0.0.2", port)
        writer.write(b"GET / HTTP/1.1\r\nHost: shop\r\n\r\n")
        assert b"401" in await reader.readline()
        writer.close()


async def test_a_channels_events_say_who_wrote_in_which_thread():
    heard = []

    class Desk(Role):
        @EventHandler("channel_message")
        def hear(self, event):
            heard.append(dict(event.details))

    agent = Agent(llm=ScriptedLLM("Hello."), roles=[Desk()])
    await ConsoleChannel(agent, sender=Caller("ann"), thread="7", lines=io.StringIO("Hi")).run()
    await agent.aemit("channel_message", sender="bob", thread="8")

    assert heard == [{"sender": "ann", "thread": "7"}, {"sender": "bob", "thread": "8"}]


def test_kits_at_two_locations_share_no_fact():
    KnowledgeTools("ladybug://kitchen.graph").add_fact("tea", "is", "hot")

    assert KnowledgeTools("ladybug://office.graph").query_facts("tea") == []


needs_a_sandbox = pytest.mark.skipif(bool(why_unavailable()), reason="this machine has no sandbox")


@needs_a_sandbox
def test_each_option_of_a_sandbox_opens_or_closes_one_thing(agent_with, monkeypatch):
    Path("drafts").mkdir()
    Path("menu").write_text("tea")
    monkeypatch.setenv("SHOP", "Tea Room")

    def abilities(self) -> list[str]:
        attempts = {
            "read": Path("menu").read_text,
            "write": lambda: Path("drafts/offer").write_text("tea"),
            "network": lambda: socket.socket().close(),
            "variable": lambda: os.environ["SHOP"],
            "100 MB": lambda: bytearray(100 * 2**20),
        }
        for name, attempt in list(attempts.items()):
            try:
                attempt()
            except (PermissionError, KeyError, MemoryError):
                del attempts[name]
        return list(attempts)

    limits = Sandbox(read=["menu"], write=["drafts"], network=True, pass_env=["SHOP"], memory_mb=50)
    agent = agent_with(abilities, Security(sandbox=limits))

    assert agent.execute_action("abilities") == ["read", "write", "network", "variable"]


@needs_a_sandbox
def test_a_sandbox_ends_a_method_that_takes_too_long(agent_with):
    def wait(self) -> None:
        time.sleep(0.5)

    with pytest.raises(ToolTimeoutError):
        agent_with(wait, Security(sandbox=Sandbox(timeout_ms=50))).execute_action("wait")


def test_the_neo4j_driver_is_given_the_login_of_the_environment(monkeypatch):
    logins = []

    def driver(uri, auth):
        logins.append(auth)
        empty = SimpleNamespace(run=lambda *_: SimpleNamespace(data=list))
        return SimpleNamespace(session=lambda **_: nullcontext(empty), close=lambda: None)

    monkeypatch.setattr("neo4j.GraphDatabase.driver", driver)
    monkeypatch.setenv("NEO4J_USERNAME", "ann")
    monkeypatch.setenv("NEO4J_PASSWORD", "tea")
    Agent(
        knowledge=[Knowledge(name="shop", type=KnowledgeType.GRAPH, location="bolt://127.0.0.1:1")]
    )

    assert logins[-1] == ("ann", "tea")
