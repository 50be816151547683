"""Limits in `Field`, strict models, and types that a value alone does not show."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NewType, TypedDict

import pytest
from pydantic import BaseModel, Field

from annotated_agents import ArgumentError, BindingError, planning, workflows
from annotated_agents.roles import ActionSpec, ActionType
from annotated_agents.testing import ScriptedLLM

Name, Slug = NewType("Name", str), NewType("Slug", str)


@dataclass
class Owl: ...


@dataclass
class Moth: ...


class Draft(TypedDict):
    text: str


class Final(TypedDict):
    text: str


class Visit(BaseModel, strict=True):
    day: datetime.date


def run_action(agent_with, function, **arguments):
    return agent_with(function).execute_action(function.__name__, arguments)


def run_step(_agent_with, function, **arguments):
    step = workflows.Agent(output_key="out")(function)
    return workflows.sequence(step, output_key="out").run(self="", **arguments).output


@pytest.mark.parametrize("run", [run_action, run_step])
def test_a_field_keeps_its_limit_and_default_and_a_strict_model_takes_json(agent_with, run):
    def fresh():
        def book(
            self,
            visit: Visit,
            guests: int = Field(2, gt=0),
            notes: list[str] = Field(default_factory=list),  # noqa: B008
        ):
            return visit.day.year, guests, notes

        return book

    visit = {"day": "2030-01-01"}
    assert run(agent_with, fresh(), visit=visit) == (2030, 2, [])
    with pytest.raises(ArgumentError, match="greater than 0"):
        run(agent_with, fresh(), visit=visit, guests=0)


def test_a_model_can_answer_with_a_strict_type(agent_with):
    def next_visit(self) -> Visit: ...

    llm = ScriptedLLM('{"day": "2030-01-01"}')
    agent = agent_with(next_visit, spec=ActionSpec(type=ActionType.LLM), llm=llm)

    assert agent.execute_action("next_visit").day == datetime.date(2030, 1, 1)


def chain(start, middle, end, values):
    """An agent that goes from one type through two others, and returns what it was last given."""

    @planning.Agent
    class Chain:
        @planning.Action
        def first(self, given: start) -> middle:
            return values[0]

        @planning.Action
        def second(self, given: middle) -> end:
            return values[1]

        @planning.AchievesGoal
        @planning.Action
        def finish(self, one: middle, other: end) -> tuple:
            return one, other

    return Chain()


@pytest.mark.parametrize(
    ("start", "middle", "end", "values"),
    [
        (str, list[Owl], list[Moth], ([], [Moth()])),
        (str, list[Owl], list[Moth], ([Owl()], [])),
        (str, dict[str, list[Owl]], dict[str, list[Moth]], ({"a": []}, {"b": [Moth()]})),
        (str, Name, Slug, ("Ann", "ann")),
        (str, list[Name], list[Slug], (["Ann"], ["ann"])),
        (str, Draft, Final, ({"text": "a"}, {"text": "b"})),
    ],
)
def test_types_that_look_alike_are_told_apart(start, middle, end, values):
    result = planning.run(chain(start, middle, end, values), "input")

    assert (result.steps, result.output) == (["first", "second", "finish"], values)


@pytest.mark.parametrize(
    ("made", "value", "needed", "status"),
    [
        (list[Owl], [], Sequence[Owl], "completed"),
        (tuple[Owl, ...], (Owl(),), Iterable[Owl | Moth], "completed"),
        (dict[str, Owl], {}, Mapping[str, Owl], "completed"),
        (Name, "Ann", str, "completed"),
        (list[Owl], [], Sequence[Moth], "stuck"),
        (str, "Ann", Name, "stuck"),
    ],
)
def test_a_result_serves_a_supertype_and_nothing_else(made, value, needed, status):
    @planning.Agent
    class Pair:
        @planning.Action
        def make(self) -> made:
            return value

        @planning.AchievesGoal
        @planning.Action
        def use(self, given: needed) -> bool:
            return True

    assert planning.run(Pair()).status == status


def test_an_input_that_could_be_either_of_two_new_types_is_refused():
    @planning.Agent
    class Greeter:
        @planning.AchievesGoal
        @planning.Action
        def greet(self, name: Name, slug: Slug) -> bool: ...

    with pytest.raises(BindingError, match="could be any of Name, Slug"):
        planning.run(Greeter(), Name("Ann"), Slug("ann"))
