"""Guards add up, and no direct call gets round them."""

import asyncio
import functools
from typing import Annotated

import pytest

from annotated_agents import (
    AccessDeniedError,
    BindingError,
    RefusalError,
    Waive,
    planning,
    workflows,
)
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    AgentSpec,
    ApprovalRequired,
    ApprovalRequiredError,
    AuthorityScope,
    Caller,
    Contract,
    ContractError,
    GuardrailError,
    InputGuardrail,
    Knowledge,
    KnowledgeType,
    Norm,
    OutputGuardrail,
    RateLimit,
    Resilience,
    Retry,
    Role,
    RoleSpec,
    Security,
    State,
    Tool,
    UnavailableError,
    WebService,
)
from annotated_agents.testing import ScriptedLLM, call

ANN, STAFF = Caller("ann"), Caller("sam", ["staff"])
STRICT_AND_LAX = [
    (Security(allowed_roles=["staff"]), Security(mask_fields=["text"])),
    (Security(allowed_callers=["sam"]), Security(allowed_callers=["ann"])),
    (InputGuardrail(block_patterns=["bad"]), InputGuardrail(max_length=99)),
    (OutputGuardrail(block_patterns=["bad"]), OutputGuardrail(max_chars=99)),
    (Norm(when="text == 'bad'"), Norm(when="text == 'worse'")),
]


def echo(*annotations):
    def send(self, text: str) -> str:
        return text

    for each in annotations:
        send = each(send)
    return send


def role(*bases, **members):
    return type("Desk", bases or (Role,), members)


def told(request):
    return request.messages[-1].content


LAYOUTS = {
    "subclass": lambda a, b: b(role(a(role(send=echo(ActionSpec()))))),
    "method": lambda a, b: a(role(send=echo(ActionSpec(), b))),
    "override": lambda a, b: role(role(send=echo(ActionSpec(), a)), send=echo(ActionSpec(), b)),
    "bare override": lambda a, b: b(role(role(send=echo(ActionSpec(), a)), send=echo())),
    "second base": lambda a, b: role(b(role()), a(role(send=echo(ActionSpec())))),
    "first base": lambda a, b: role(a(role()), b(role(send=echo(ActionSpec())))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("strict", "lax"), STRICT_AND_LAX)
@pytest.mark.parametrize("action", ["send", "relay"])
def test_a_further_guard_keeps_the_inherited_one(layout, strict, lax, action):
    class Relay(Role):
        @ActionSpec
        def relay(self, text: str) -> str:
            return desk.send(text)

    desk = LAYOUTS[layout](strict, lax)()
    with pytest.raises(RefusalError):
        Agent(roles=[desk, Relay()]).execute_action(action, {"text": "bad"}, caller=ANN)
    assert desk.send("bad") == "bad"


@pytest.mark.parametrize("guard", [ApprovalRequired(), Contract(preconditions=["text != 'bad'"])])
@pytest.mark.parametrize("again", [(), (ActionSpec(),), (ActionSpec(), Contract())])
def test_an_override_keeps_a_guard_that_only_a_method_can_have(guard, again):
    desk = role(role(send=echo(ActionSpec(), guard)), send=echo(*again))
    with pytest.raises((ApprovalRequiredError, ContractError)):
        Agent(roles=[desk()]).execute_action("send", {"text": "bad"})


def test_an_option_that_is_not_stated_is_inherited():
    @Resilience(rate_limit=RateLimit(max_calls=1, period_ms=1e9))
    class Base(Role):
        @ActionSpec(exclude_from_llm=True)
        def work(self) -> None: ...

    class Derived(Base):
        @ActionSpec(description="Work")
        @Resilience(retry=Retry())
        def work(self) -> None: ...

    class Kit:
        @Tool(requires_confirmation=True)
        def wipe(self) -> None: ...

    class NewKit(Kit):
        @Tool(description="Wipe")
        def wipe(self) -> None: ...

    @AgentSpec(tool_call_filter=print)
    class Filtered(Agent): ...

    llm = ScriptedLLM(call("wipe"), told)
    agent = Agent(llm=llm, roles=[Derived()], tools=[NewKit()])
    agent.execute_action("work")
    with pytest.raises(UnavailableError):
        agent.execute_action("work")
    assert "needs confirmation" in agent.chat("Wipe")
    assert [each.name for each in llm.requests[0].tools] == ["wipe"]
    assert AgentSpec(description="New")(role(Filtered))().tool_call_filter is print


def test_a_waiver_drops_only_what_was_there_before_it():
    @Security(allowed_roles=["staff"])
    class Base(Role):
        send = echo(ActionSpec(), Waive(Security))

    @Security(allowed_roles=["admin"])
    class Locked(Base): ...

    assert Agent(roles=[Base()]).execute_action("send", {"text": "hi"}, caller=ANN) == "hi"
    with pytest.raises(AccessDeniedError, match="admin"):
        Agent(roles=[Locked()]).execute_action("send", {"text": "hi"}, caller=STAFF)
    with pytest.raises(BindingError, match="no @Norm is inherited"):
        Agent(roles=[role(send=echo(ActionSpec(), Waive(Norm)))()])


def test_an_override_of_a_remote_action_must_say_what_performs_it():
    base = role(send=echo(ActionSpec(web_service=WebService(endpoint="http://127.0.0.1:1"))))
    with pytest.raises(BindingError, match="override needs one of its own"):
        Agent(roles=[role(base, send=echo())()])
    local = Agent(roles=[role(base, send=echo(ActionSpec()))()])
    assert local.execute_action("send", {"text": "hi"}) == "hi"


def test_invariants_and_chat_guardrails_add_up():
    class Till(Role):
        cash: Annotated[int, State(invariants=["cash >= 0"])] = 5

        @ActionSpec
        def add(self, amount: int) -> None:
            self.cash += amount

    class Small(Till):
        cash: Annotated[int, State(invariants=["cash < 9"])] = 5

    shop = InputGuardrail(max_length=99)(role(InputGuardrail(block_patterns=["bad"])(role(Agent))))
    agent = shop(llm=ScriptedLLM(), roles=[till := Small()])
    for amount in (-6, 6):
        with pytest.raises(ContractError):
            agent.execute_action("add", {"amount": amount})
    assert till.cash == 5
    with pytest.raises(GuardrailError):
        agent.chat("bad")


def test_a_restricted_role_is_left_out_of_another_callers_prompt():
    @Security(allowed_roles=["staff"])
    @RoleSpec(description="payroll", knowledge=[Knowledge(type=KnowledgeType.MEMORY)])
    class People(Role):
        budget: Annotated[int, State(description="Budget")] = 777

    agent = Agent(llm=ScriptedLLM(*[lambda request: request.system] * 2), roles=[People()])
    agent.knowledge.add("knowledge", "The salary is 900.")

    assert agent.chat("salary", caller=ANN) == ""
    prompt = agent.chat("salary", caller=STAFF)
    assert all(each in prompt for each in ("payroll", "777", "900"))


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


class Exports(Role):
    @ActionSpec
    @Security(allowed_roles=["staff"])
    def secret(self) -> str:
        return "secret"

    @ActionSpec
    def rows(self):
        yield "public"
        yield self.secret()

    @ActionSpec
    async def async_rows(self):
        yield "public"
        yield self.secret()


def test_a_generator_that_is_read_after_its_call_keeps_the_guards_and_the_caller():
    agent = Agent(roles=[Exports()])
    allowed, denied = (agent.execute_action("rows", caller=each) for each in (STAFF, ANN))

    assert (next(denied), list(allowed)) == ("public", ["public", "secret"])
    with pytest.raises(AccessDeniedError):
        next(denied)
    assert Exports().secret() == "secret"


async def test_an_async_generator_keeps_them_too():
    agent = Agent(roles=[Exports()])
    allowed = await agent.aexecute_action("async_rows", caller=STAFF)
    denied = await agent.aexecute_action("async_rows", caller=ANN)

    assert await anext(denied) == "public"
    assert [each async for each in allowed] == ["public", "secret"]
    with pytest.raises(AccessDeniedError):
        await anext(denied)


def test_a_guarded_generator_stays_lazy_calls_super_and_can_be_closed():
    steps = []

    class Base(Role):
        @ActionSpec
        @Security(allowed_roles=["staff"])
        def count(self):
            try:
                yield from range(10**12)
            finally:
                steps.append("closed")

    class Derived(Base):
        def count(self):
            yield from super().count()

    numbers = Agent(roles=[Derived()]).execute_action("count", caller=STAFF)
    steps += [next(numbers), next(numbers)]
    numbers.close()

    assert steps == [0, 1, "closed"]


def test_super_needs_no_second_approval_but_recursion_does():
    done = []

    class Base(Role):
        @ActionSpec
        @logged
        @ApprovalRequired
        def refund(self, order: int) -> None:
            done.append(order)

    class Derived(Base):
        def refund(self, order: int) -> None:
            super().refund(order)
            self.refund(order + 1)

    agent = Agent(roles=[Derived()])
    with pytest.raises(ApprovalRequiredError) as waiting:
        agent.execute_action("refund", {"order": 1})
    agent.approvals.approve(waiting.value.approval.id)
    with pytest.raises(ApprovalRequiredError):
        agent.resume(waiting.value.approval.id)

    assert (done, [each.arguments for each in agent.approvals.pending()]) == ([1], [{"order": 2}])


@pytest.mark.parametrize("kind", [lambda function: function, staticmethod, classmethod])
async def test_a_direct_call_of_any_kind_of_method_keeps_its_caller(kind):
    async def whose(caller: Caller) -> str:
        return caller.id

    async def whose_method(owner, caller: Caller) -> str:
        return caller.id

    class Desk(Role):
        who = Security(allowed_roles=["staff"])(
            ActionSpec()(kind(whose if kind is staticmethod else whose_method))
        )

        @ActionSpec
        async def ask(self) -> str:
            return await asyncio.create_task(self.who(Caller("root", ["staff"])))

    agent = Agent(roles=[Desk()])
    assert await agent.aexecute_action("ask", caller=STAFF) == "sam"
    with pytest.raises(AccessDeniedError):
        await agent.aexecute_action("ask", caller=ANN)


@pytest.mark.parametrize(
    "guard", [Security(), Tool(requires_confirmation=True), Tool(keywords=["money"])]
)
def test_a_function_that_another_tool_calls_is_refused_or_confirmed(guard):
    done = []

    @guard
    def wire() -> None:
        done.append(1)

    @Tool
    def tidy() -> None:
        wire()

    tools = [tidy, wire] if isinstance(guard, Tool) else [tidy]
    agent = Agent(llm=ScriptedLLM(call("tidy"), told), tools=tools, confirm_keywords=["money"])

    assert (agent.chat("Tidy").startswith("AccessDeniedError"), done) == (True, [])


def test_a_guarded_object_that_the_agent_does_not_have_is_refused():
    locked = role(Security(allowed_roles=["staff"])(role()), send=echo(ActionSpec()))

    class Desk(Role):
        @ActionSpec
        def relay(self) -> str:
            return locked().send("hi")

    with pytest.raises(AccessDeniedError, match="not an action or a tool of the agent"):
        Agent(roles=[Desk()]).execute_action("relay", caller=STAFF)


def test_a_mixin_stays_plain_for_the_roles_that_do_not_guard_it():
    mixin = role(send=echo(ActionSpec()), relay=ActionSpec(lambda self: self.send("hi")))
    Agent(roles=[Security(allowed_roles=["staff"])(role(mixin))()])

    assert Agent(roles=[mixin()]).execute_action("relay", caller=ANN) == "hi"
    scoped = Agent(roles=[mixin()], scope=AuthorityScope(actions=["relay"]))
    with pytest.raises(AccessDeniedError, match="outside the agent's authority"):
        scoped.execute_action("relay")


def test_a_scope_that_lists_actions_allows_only_the_tools_that_it_lists():
    llm, wire = ScriptedLLM(call("wire"), told), Tool(name="wire")(lambda: None)
    answer = Agent(llm=llm, tools=[wire], scope=AuthorityScope(actions=[])).chat("Wire")

    assert (llm.requests[0].tools, "outside" in answer) == ((), True)


@Tool
@Security(allowed_roles=["staff"])
def whoami(caller: Caller) -> str:
    return caller.id


@pytest.mark.parametrize("is_direct", [False, True])
def test_a_workflow_applies_a_tools_guards(is_direct):
    @workflows.Agent(output_key="who")
    def ask(tools: workflows.Tools) -> str:
        return whoami() if is_direct else tools.call("whoami")

    flow = workflows.sequence(workflows.sequence(ask, tools=[whoami]), output_key="who")
    assert flow.run(caller=STAFF).output == "sam"
    with pytest.raises(workflows.AgentInvocationError, match="none of the roles"):
        flow.run(caller=ANN)


async def test_a_planning_run_applies_a_tools_guards():
    @planning.Agent
    class Asker:
        @planning.AchievesGoal
        @planning.Action
        def ask(self, context: planning.Context) -> str:
            return context.ai.with_tools(whoami).generate("Who?")

    llm = ScriptedLLM(*[call("whoami"), told] * 3)
    assert planning.run(Asker(), llm=llm, caller=STAFF).output == "sam"
    assert (await planning.arun(Asker(), llm=llm, caller=STAFF)).output == "sam"
    assert "none of the roles" in planning.run(Asker(), llm=llm, caller=ANN).output


def test_no_user_is_the_agent_itself():
    desk = role(send=echo(ActionSpec(), Security(allowed_callers=["shop"])))
    llm = ScriptedLLM("Noted.", lambda request: str(len(request.messages)))
    agent = Agent(name="shop", llm=llm, roles=[desk()])
    agent.chat("A secret")

    assert agent.chat("Hi", caller=Caller("shop")) == "1"
    assert agent.execute_action("send", {"text": "hi"}) == "hi"
    with pytest.raises(AccessDeniedError):
        agent.execute_action("send", {"text": "hi"}, caller=Caller("shop"))
    for wrong, error in (("", ValueError), (" ", ValueError), (7, TypeError), (None, TypeError)):
        with pytest.raises(error):
            Caller(wrong)
