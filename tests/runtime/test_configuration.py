"""Models that are configured from outside, and tool groups."""

import pytest

from annotated_agents import BindingError, BindingWarning, planning, workflows
from annotated_agents.models import EnvironmentConfig
from annotated_agents.roles import (
    ActionSpec,
    ActionType,
    Agent,
    BuiltInTool,
    LLMSpec,
    Role,
    RoleSpec,
)
from annotated_agents.testing import ModelServer, Response, ScriptedLLM
from annotated_agents.tools.builtin import web_search


@RoleSpec(name="billing desk")
class Billing(Role):
    @ActionSpec(type=ActionType.LLM)
    def explain(self) -> str: ...


def local(server):
    return LLMSpec(provider="openai_compatible", endpoint=server.url, model="base")


def sent(server):
    return [(each.body["model"], each.body.get("temperature")) for each in server.requests]


def test_a_later_source_wins_and_a_role_adds_to_its_agent(monkeypatch, clock):
    monkeypatch.setenv("LLM__HELP_DESK__BILLING_DESK__TEMPERATURE", " 0.5 ")
    monkeypatch.setenv("LLM__HELP_DESK__RETRY__MAX_ATTEMPTS", "2")
    monkeypatch.setenv("LLM__OTHER__MODEL", "other")

    class Service:
        def table_for(self, agent):
            return {
                "model": agent,
                "temperature": 1,
                "retry": {"backoff_ms": 7},
                "roles": {"Billing": {"model": "small"}},
            }

    with ModelServer(Response("busy", 503), "a", "b") as server:
        config = [Service(), EnvironmentConfig()]
        with Agent(
            name="help-desk", llm=local(server), roles=[Billing()], llm_config=config, clock=clock
        ) as agent:
            agent.chat("Hi")
            agent.execute_action("explain")

    assert (sent(server)[1:], clock.sleeps) == ([("help-desk", 1), ("small", 0.5)], [0.007])


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("MODLE", "x", "did you mean `model`"),
        ("TEMPERATURE", "s3cret", "must be float"),
        ("BILING__MODEL", "x", "unknown role `biling`"),
        ("TEMPERATURE", "9", "from 0 to 2"),
    ],
)
def test_a_wrong_variable_is_an_error(monkeypatch, variable, value, message):
    monkeypatch.setenv(f"LLM__AGENT__{variable}", value)
    with ModelServer() as server, pytest.raises(BindingError, match=message) as raised:
        Agent(llm=local(server), roles=[Billing()], llm_config=EnvironmentConfig())
    assert "s3cret" not in str(raised.value)


def test_a_table_that_no_action_uses_warns_and_a_client_takes_none():
    idle, config = type("Idle", (Role,), {}), {"Agent": {"roles": {"Idle": {"model": "x"}}}}
    with ModelServer() as server, pytest.warns(BindingWarning, match="table for `Idle`"):
        Agent(llm=local(server), roles=[idle()], llm_config=config)
    assert Agent(llm=ScriptedLLM("Hi."), roles=[idle()], llm_config=config).chat("Hi") == "Hi."


@planning.Agent(name="writer")
class Writer:
    @planning.Action
    def draft(self, context: planning.Context) -> bytes:
        return context.ai.generate("Draft").encode()

    @planning.AchievesGoal
    @planning.Action
    def polish(self, draft: bytes, context: planning.Context) -> str:
        return context.ai.generate("Polish")


def test_each_step_of_a_plan_or_a_workflow_can_have_its_own_model():
    steps = [
        workflows.Agent(name=name)(workflows.Prompt("Go")(lambda: None))
        for name in ("draft", "polish")
    ]
    with ModelServer(*"abcd") as server:
        table = {"provider": "ollama", "endpoint": server.url, "model": "small"}
        config = {"writer": table | {"roles": {"polish": {"model": "large"}}}}
        planning.run(Writer(), llm_config=config)
        workflows.sequence(workflows.sequence(*steps), name="writer", llm_config=config).run()

    assert [model for model, _ in sent(server)] == ["small", "large"] * 2
    with pytest.raises(BindingError, match="unknown role `polish`"):
        workflows.sequence(steps[0], name="writer", llm_config=config)


def offered(group, **options):
    @planning.Agent
    class Searcher:
        @planning.AchievesGoal
        @planning.Action
        def search(self, context: planning.Context) -> str:
            return context.ai.with_tool_group(group).generate("Search")

    llm = ScriptedLLM(lambda request: " ".join(each.name for each in request.tools))
    return planning.run(Searcher(), llm=llm, **options).output


def test_a_group_or_a_kit_that_can_offer_nothing_is_an_error(monkeypatch):
    assert offered(planning.CoreToolGroups.WEB) == "duckduckgo"
    assert "calculate" in offered("web", tool_groups={"web": [BuiltInTool.UTILITY_TOOLS]})
    monkeypatch.setattr(web_search, "find_spec", lambda name: None)
    for group, message in (
        ("wbe", "did you mean `web`"),
        ("none", "is empty"),
        ("web", "BRAVE_API_KEY"),
    ):
        with pytest.raises(planning.ToolGroupError, match=message):
            offered(group, tool_groups={"none": []})
    with pytest.raises(BindingError, match=r"can offer no tool.*snippets\[search\]"):
        Agent(tools=[BuiltInTool.WEB_SEARCH_TOOLS])
