import asyncio
import importlib
import re
import sys
from typing import Annotated

import pytest

from annotated_agents import REMOVED, BindingError, BindingWarning, Waive, planning, roles
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles import (
    ActionResult,
    ActionSpec,
    ActionType,
    Agent,
    AgentSpec,
    AuditLog,
    Consensus,
    Contract,
    Coordination,
    EvalMetric,
    EventEmitter,
    EventHandler,
    Fallback,
    Goal,
    GroupMember,
    Idempotent,
    InputGuardrail,
    InvariantCheck,
    LLMParams,
    LLMSpec,
    MCPTool,
    Memory,
    Norm,
    NormType,
    OutputFormatSpec,
    QualityGate,
    Resilience,
    Retry,
    Role,
    RoleSpec,
    Security,
    State,
    Tool,
    ToolExample,
    VectorMemory,
    WebService,
)
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.testing import ScriptedLLM


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (RoleSpec(), "@RoleSpec belongs on a Role class, not on an @ActionSpec method"),
        (Tool(), "@Tool belongs on a tool, not on an @ActionSpec method"),
        (planning.Action(), "@Action does nothing on"),
        (ActionSpec(), "@ActionSpec is given twice"),
        (Goal("x"), "@Goal belongs on a Role class"),
        (EventHandler(), "@EventHandler belongs on a method that is not an action"),
        (
            Contract(preconditions="amount > 0"),
            "@Contract.preconditions must be Sequence[str], not this str",
        ),
        (
            Contract(preconditions=["amount >"]),
            "@Contract.preconditions `amount >` is not an expression",
        ),
        (Contract(preconditions=["amount > 0 && amount < 9"]), "write `and`, `or` and `not`"),
        (Contract(preconditions=["result"]), "uses the unknown name `result`"),
        (Contract(postconditions=["old.total"]), "@Contract.postconditions names `total`"),
        (Security(allowed_roles="admin"), "@Security.allowed_roles must be Sequence[str]"),
        (
            InputGuardrail(block_patterns=["("]),
            "@InputGuardrail.block_patterns `(` is not a regular",
        ),
        (InputGuardrail(on_failure="ignore"), "@InputGuardrail.on_failure must be FailureAction"),
        (Resilience(retry=Retry(max_attempts=0)), "@Retry.max_attempts must be at least 1, not 0"),
        (Resilience(retry=Retry(retry_on=[int])), "@Retry.retry_on must be"),
        (Resilience(timeout_ms=-1), "@Resilience.timeout_ms must be at least 0"),
        (Resilience(bulkhead=True), "@Resilience.bulkhead must be int, not this bool"),
        (Fallback("cached"), "@Fallback.method names `cached`, which is not a method"),
        (Fallback("pay"), "@Fallback.method names an action"),
        (
            Idempotent(key=["amout"]),
            "@Idempotent.key names `amout`, which is not a parameter; did you mean `amount`?",
        ),
        (InvariantCheck(), "@InvariantCheck has no State"),
        (Norm(action="refund"), "@Norm.action names `refund`"),
        (
            Norm(type=NormType.OBLIGATION, when="amount > 1"),
            "@Norm.when `amount > 1` uses the unknown name",
        ),
        (QualityGate(), "@QualityGate has no @EvalMetric"),
        (EvalMetric(score="reslt"), "@EvalMetric.score `reslt`"),
        (EventEmitter(group="shop"), "@EventEmitter.group names `shop`"),
        (LLMParams(names=["amount"]), "@LLMParams needs another parameter"),
        (
            OutputFormatSpec(schema={"type": "thing"}),
            "@OutputFormatSpec.schema: the JSON Schema is not valid",
        ),
        (AuditLog("."), "@AuditLog.path cannot be written"),
    ],
)
def test_a_wrong_annotation_names_class_method_and_member(agent_with, annotation, message):
    def pay(self, amount: int): ...

    with pytest.raises(BindingError, match=rf"^Desk\.pay: .*{re.escape(message)}"):
        agent_with(pay, annotation)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (ActionSpec(type=ActionType.LLM), "@ActionSpec.type needs a model"),
        (ActionSpec(type=ActionType.WEB_SERVICE), "@ActionSpec.web_service is required"),
        (
            ActionSpec(type=ActionType.LOCAL, mcp_tool=MCPTool(server="x")),
            "@ActionSpec.mcp_tool does nothing",
        ),
        (ActionSpec(mcp_tool=MCPTool(server="x")), "takes its parameters from the server"),
        (
            ActionSpec(llm_temperature=0),
            "@ActionSpec.llm_temperature does nothing for a LOCAL action",
        ),
        (ActionSpec(web_service=WebService(endpoint="http://{amount}.test/")), "with a fixed host"),
        (
            ActionSpec(web_service=WebService(endpoint="http://127.0.0.1/{id}")),
            "@WebService.endpoint names `id`",
        ),
        (
            ActionSpec(examples=[ToolExample(input='{"amount": "x"}')]),
            "@ToolExample.input has bad arguments",
        ),
        (ActionSpec(knowledge=["faq"]), "@ActionSpec.knowledge needs an LLM action"),
    ],
)
def test_a_member_that_an_action_could_not_honour_is_refused(agent_with, spec, message):
    def pay(self, amount: int): ...

    with pytest.raises(BindingError, match=rf"^Desk\.pay: .*{re.escape(message)}"):
        agent_with(pay, spec=spec)


def test_a_local_action_has_no_result_to_take(agent_with):
    def pay(self, result: ActionResult): ...

    with pytest.raises(BindingError, match="no ActionResult"):
        agent_with(pay)


def test_a_marker_in_the_wrong_place_is_refused(agent_with):
    def pay(self, amount: Annotated[int, State]): ...

    with pytest.raises(BindingError, match="@State does nothing on the parameter `amount`"):
        agent_with(pay)


def test_a_guard_needs_an_action():
    class Forgetful(Role):
        @Security(allowed_roles=["admin"])
        def delete(self): ...

    @Tool
    @Contract(preconditions=["True"])
    def helper(): ...

    with pytest.raises(BindingError, match=r"Forgetful\.delete: @Security belongs on"):
        Agent(roles=[Forgetful()])
    with pytest.raises(BindingError, match="helper: @Contract does nothing on a tool"):
        Agent(tools=[helper])


def test_a_repeated_name_fails_the_build(agent_with):
    def find(self): ...

    @Tool(name="find")
    def other(): ...

    with pytest.raises(BindingError, match=r"other: the name `find` is taken by Desk\.find"):
        agent_with(find, tools=[other])


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (
            AgentSpec(groups=[GroupMember("board")]),
            "@GroupMember needs the agent's keyword `directory`",
        ),
        (Coordination(consensus=Consensus(ballot="vote")), "@Consensus.ballot names `vote`"),
        (VectorMemory(provider="qdrant"), "@VectorMemory.provider cannot be served: `qdrant`"),
        (
            AgentSpec(llm=LLMSpec(model="m")),
            "@LLMSpec.api_key_env needs the environment variable OPENAI_API_KEY",
        ),
        (
            AgentSpec(llm=LLMSpec(model="m", provider="openai_compatible")),
            "@LLMSpec.endpoint must be",
        ),
        (AgentSpec(roles=[Role()]), "@AgentSpec.roles must be Sequence[type[Role]]"),
    ],
)
def test_a_wrong_annotation_of_an_agent(annotation, message):
    with pytest.raises(BindingError, match=f"^Shop: {re.escape(message)}"):
        annotation(type("Shop", (Agent,), {}))()


@pytest.mark.parametrize("annotation", [Memory(window=0), VectorMemory()])
def test_memory_on_a_role_warns_and_changes_nothing(annotation):
    llm = ScriptedLLM("a", "b")
    with pytest.warns(BindingWarning, match="changes nothing on a role"):
        agent = Agent(llm=llm, roles=[annotation(type("Desk", (Role,), {}))()])
    agent.chat("1")
    agent.chat("2")

    assert len(llm.requests[1].messages) == 3


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (
            {"confirm_keywords": "payment"},
            "`confirm_keywords` must be Collection[str], not this str",
        ),
        ({"roles": [Role]}, "`roles` must be Sequence[Role]"),
        ({"tools": [Role]}, "pass an instance"),
        ({"tool_timeout_ms": -1}, "`tool_timeout_ms` must be at least 0"),
        ({"llm": "gpt-4o"}, "`llm` must be an LLMSpec"),
        ({"memory": Memory()}, "`memory` must be MemorySpec | None"),
    ],
)
def test_a_wrong_keyword_is_refused(keywords, message):
    with pytest.raises(BindingError, match=re.escape(message)):
        Agent(**keywords)


def test_keywords_beat_annotations():
    class First(Role):
        @ActionSpec
        def first(self): ...

    class Second(Role):
        @ActionSpec
        def second(self): ...

    @AgentSpec(roles=[First], max_context_tokens=1, llm=LLMSpec(model="never connected"))
    class Shop(Agent): ...

    llm = ScriptedLLM("Hello")
    Shop(llm=llm, roles=[Second()], max_context_tokens=0).chat("A question of several tokens")

    assert [tool.name for tool in llm.requests[0].tools] == ["second"]


def test_a_subclass_of_a_role_keeps_its_guards():
    @Security(allowed_roles=["admin"])
    class Base(Role):
        @ActionSpec
        def delete(self): ...

    class Derived(Base): ...

    llm = ScriptedLLM("Hello")
    Agent(llm=llm, roles=[Derived()]).chat("Hi")

    assert llm.requests[0].tools == ()


def test_an_override_is_an_action_unless_it_waives_that():
    class Base(Role):
        @ActionSpec
        def delete(self): ...

    class Derived(Base):
        def delete(self): ...

    class Without(Base):
        @Waive
        def delete(self): ...

    assert Agent(roles=[Derived()]).descriptor.tool_names == ("delete",)
    assert Agent(roles=[Without()]).descriptor.tool_names == ()


def test_a_nested_annotation_cannot_decorate():
    with pytest.raises(TypeError, match="not callable"):
        Retry()(lambda: None)


@pytest.mark.parametrize("path", REMOVED)
def test_importing_a_removed_name_says_what_to_use(path):
    name = path.rpartition(".")[2]
    with pytest.raises(ImportError, match=f"`{name}` was removed") as raised:
        exec(f"from annotated_agents.roles import {name}")

    assert all(use in str(raised.value) for use in REMOVED[path]["use"])
    assert not hasattr(roles, "NeverExisted")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    importlib.import_module("openai")
    monkeypatch.setitem(sys.modules, "openai", None)

    with pytest.raises(BindingError, match=re.escape('pip install "./snippets[openai]"')):
        Agent(llm=LLMSpec(provider="ollama", model="m", endpoint="http://127.0.0.1:1"))


def test_an_annotation_of_your_own_may_add_a_plain_stage(agent_with):
    class Doubled(RoleAnnotation):
        places = Place.ACTION

        def bind_action(self, action):
            action.wrap(Stage.OUTPUT_FORMAT, lambda call, proceed: 2 * proceed(call))

    async def two(self) -> int:
        return 2

    with agent_with(two, Doubled()) as agent:
        assert agent.execute_action("two") == asyncio.run(agent.aexecute_action("two")) == 4


def test_a_hook_with_other_parameters_is_refused_as_it_is_defined():
    with pytest.raises(BindingError, match=r"Timed.bind must take \(self, site, parts\)"):

        class Timed(RoleAnnotation):
            def bind(self, site, clock, prompt): ...
