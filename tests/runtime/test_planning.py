import asyncio
from dataclasses import dataclass

import pytest

from annotated_agents import AgentError, BindingError
from annotated_agents.planning import (
    AchievesGoal,
    Action,
    Agent,
    Condition,
    Context,
    ToolGroupError,
    arun,
    draw,
    run,
)
from annotated_agents.testing import ScriptedLLM
from annotated_agents.tools import Tool


@dataclass
class Named:
    name: str


class Input(Named): ...


class Title(Named): ...


class Pet(Named): ...


class Dog(Pet): ...


class Cat(Pet): ...


class Badge(Named): ...


class Badges:
    @AchievesGoal
    @Action
    def badge(self, pet: Pet) -> Badge:
        return Badge(pet.name)


def test_the_better_informed_producer_wins():
    @Agent
    class Shop(Badges):
        @Action
        def stock(self) -> Pet:
            return Pet("Rex")

        @Action
        def named(self, given: Input) -> Pet:
            return Pet(given.name)

    assert (run(Shop()).output, run(Shop()).steps) == (Badge("Rex"), ["stock", "badge"])
    assert (run(Shop(), Input("Bo")).output, run(Shop(), Input("Bo")).steps) == (
        Badge("Bo"),
        ["named", "badge"],
    )


def test_an_optional_parameter_is_filled_but_not_planned_for():
    @Agent
    class Greeter:
        @AchievesGoal
        @Action
        def greet(self, who: Input, title: Title | None) -> str:
            return f"{title and title.name} {who.name}"

    assert run(Greeter(), Input("Ann")).output == "None Ann"
    assert run(Greeter(), Input("Old"), Title("Dr"), Input("Ann")).output == "Dr Ann"


@pytest.mark.parametrize(
    ("inputs", "status"),
    [
        ((), "stuck"),
        ((Input("Ann"),), "stuck"),
        ((Input("Tom"), Pet("")), "stuck"),
        ((Input("Ann"), Dog("")), "completed"),
    ],
)
def test_a_condition_is_false_without_its_arguments(inputs, status):
    @Agent
    class Door:
        @Condition
        def is_ann(self, who: Input, pet: Pet) -> bool:
            return who.name == "Ann"

        @AchievesGoal
        @Action(pre=["is_ann"])
        def enter(self) -> str:
            return "in"

    assert run(Door(), *inputs).status == status


def test_a_conditions_default_name_links_post_to_pre():
    @Agent
    class Shop:
        @Action(post=["ready"])
        def make(self) -> Pet:
            return Pet("Rex")

        @Condition
        def ready(self, context: Context) -> bool:
            return context.last(Pet) is not None

        @AchievesGoal
        @Action(pre=["ready"])
        def badge(self, context: Context) -> Badge:
            return Badge(context.last(Pet).name)

    assert run(Shop()).output == Badge("Rex")


def test_a_stuck_handler_can_supply_what_is_lacking():
    shop = Agent(type("Shop", (Badges,), {}))()

    assert run(shop, on_stuck=lambda context: context.add(Pet("Rex"))).output == Badge("Rex")
    assert run(shop, on_stuck=lambda context: None).report.endswith(
        "`badge` needs a value of type Pet"
    )


@pytest.mark.parametrize(
    ("name", "steps"), [("dog", ["fetch", "walk", "badge"]), ("cat", ["fetch", "feed", "badge"])]
)
def test_a_base_class_is_routed_by_what_it_turns_out_to_be(name, steps):
    @Agent
    class Kennel:
        @Action
        def fetch(self, given: Input) -> Pet:
            return Dog("") if given.name == "dog" else Cat("")

        @Action
        def walk(self, dog: Dog) -> list[Title]:
            return [Title("walked")]

        @Action
        def feed(self, cat: Cat) -> list[Title]:
            return [Title("fed")]

        @AchievesGoal
        @Action
        async def badge(self, titles: list[Title]) -> Badge:
            return Badge(titles[0].name)

    assert asyncio.run(arun(Kennel(), Input(name))).steps == steps


def drafter(*, can_rerun, pre, good_at):
    @Agent
    class Drafter:
        drafts = 0

        @Action(post=["is_good"], can_rerun=can_rerun)
        def draft(self) -> int:
            self.drafts += 1
            return self.drafts

        @Condition
        def is_good(self, draft: int) -> bool:
            return draft >= good_at

        @AchievesGoal
        @Action(pre=pre)
        def publish(self, draft: int) -> str:
            return f"draft {draft}"

    return Drafter()


def test_post_is_a_promise_and_only_pre_bites():
    assert run(drafter(can_rerun=True, pre=[], good_at=3)).output == "draft 1"
    assert run(drafter(can_rerun=True, pre=["is_good"], good_at=3)).output == "draft 3"
    stuck = run(drafter(can_rerun=False, pre=["is_good"], good_at=3))
    assert (stuck.status, stuck.output) == ("stuck", None)
    assert stuck.report.endswith(
        "`publish` needs the condition `is_good`; `draft` ran without giving the condition `is_good`, and cannot rerun"
    )


@pytest.mark.parametrize(
    ("limit", "status"), [(2, "terminated"), (3, "completed"), (10, "completed")]
)
def test_the_limit_on_steps(limit, status):
    result = run(drafter(can_rerun=True, pre=["is_good"], good_at=2), max_steps=limit)

    assert (result.status, len(result.steps)) == (status, min(limit, 3))


def test_a_flag_must_be_set_and_a_condition_that_raises_is_reported():
    @Agent
    class Door:
        @Action(post=["is_unlocked"])
        def unlock(self, key: str, context: Context) -> None:
            context.set_condition("is_unlocked", key == "right")

        @Condition
        def is_safe(self, key: str, context: Context) -> bool:
            return 1 / len(key) > 0

        @AchievesGoal
        @Action(pre=["is_unlocked", "is_safe"])
        def enter(self) -> Badge:
            return Badge("in")

    assert [run(Door(), key).status for key in ("right", "wrong")] == ["completed", "stuck"]
    assert "`is_safe` raised ZeroDivisionError" in run(Door(), "").report


def test_a_ready_made_output_does_not_finish_the_run_and_none_does_not_either():
    @Agent
    class Shy:
        @AchievesGoal
        @Action
        def badge(self, pet: Pet) -> Badge | None:
            return None

    assert run(Agent(type("Shop", (Badges,), {}))(), Badge("old"), Pet("Rex")).output == Badge(
        "Rex"
    )
    assert run(Shy(), Pet("")).report.endswith("`badge` returned None, and cannot rerun")


def from_title(self, title: Title) -> Pet: ...


def from_pet(self, pet: Pet) -> Title: ...


def untyped(self, pet) -> Title: ...


def unwired(self, pet: Pet): ...


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (
            [(from_title, Action()), (from_pet, Action())],
            "can never be reached: `badge` needs a value of type Pet; `from_title` needs a value of type Title",
        ),
        (
            [(from_pet, Action(), AchievesGoal())],
            "exactly one @AchievesGoal action, and has badge, from_pet",
        ),
        ([(from_pet, AchievesGoal())], "@AchievesGoal needs @Action"),
        ([(from_title, Action(pre=["ready"]))], "@Action.pre names `ready`"),
        ([(from_title, Action(post=["ready"]))], "@Action.post names `ready`"),
        ([(from_title, Action(cost=-1))], "@Action.cost must be at least 0"),
        ([(from_title, Tool())], "@Tool does nothing"),
        ([(untyped, Action())], "`pet` needs a type"),
        ([(unwired, Action())], "needs a return type"),
    ],
)
def test_a_faulty_declaration_is_refused(monkeypatch, methods, message):
    for function, *annotations in methods:
        monkeypatch.setattr(function, "__dict__", {})
        for annotation in annotations:
            annotation(function)

    with pytest.raises(BindingError, match=message):
        run(
            Agent(
                type("Shop", (Badges,), {function.__name__: function for function, *_ in methods})
            )()
        )


def test_a_tool_is_offered_once_and_a_required_one_must_be_in_its_group():
    @Tool
    def clock(): ...

    @Agent
    class Asker:
        @AchievesGoal
        @Action
        def ask(self, required: list[str], context: Context) -> str:
            return (
                context.ai.with_tools(clock)
                .with_tool_group("web", required=required)
                .with_tool_group("time")
                .generate("go")
            )

    llm = ScriptedLLM("done")
    run(Asker(), [], llm=llm, tool_groups={"time": [clock], "web": [clock]})

    assert [tool.name for tool in llm.requests[0].tools] == ["clock"]
    with pytest.raises(ToolGroupError, match="`web` lacks fetch"):
        run(Asker(), ["fetch"], llm=llm)


def test_there_is_no_diagram_without_a_plan():
    with pytest.raises(AgentError, match="no plan to draw: `badge` needs a value of type Pet"):
        draw(Agent(type("Shop", (Badges,), {}))())


def test_a_name_stays_text_in_a_diagram():
    shop = Agent(name='A"]) --> <b>\n`x`')(type("Shop", (Badges,), {}))()

    assert (
        draw(shop, Pet("")).splitlines()[1]
        == '    start(["A#34;#93;#41; --#62; #60;b#62;#10;#96;x#96;"])'
    )
