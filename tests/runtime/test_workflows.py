import asyncio
import threading
from dataclasses import dataclass
from enum import Enum
from typing import Annotated

import pytest

from annotated_agents import ArgumentError, BindingError, BindingWarning
from annotated_agents.testing import ScriptedLLM, call
from annotated_agents.tools import Execution, Tool
from annotated_agents.workflows import (
    Agent,
    AgentInvocationError,
    CompensateFor,
    MissingArgumentError,
    Prompt,
    Recovery,
    Scope,
    Tools,
    TypedKey,
    conditional,
    loop,
    parallel,
    sequence,
    supervisor,
)


class Field(Enum):
    UNKNOWN, MEDICAL, LEGAL = "unknown", "medical", "legal"


class Kind(TypedKey[Field]):
    default = Field.UNKNOWN


class Answer(TypedKey[str]): ...


@dataclass
class Point:
    x: int


def test_typed_keys_route_a_request():
    @Agent(typed_output_key=Kind)
    @Prompt("Classify: {request}")
    def route(request: str) -> Field: ...

    def expert(field):
        return (lambda scope: scope[Kind] is field), Agent(typed_output_key=Answer)(
            lambda request: f"{field.value}: {request}"
        )

    workflow = sequence(
        route, conditional(*map(expert, Field)), llm=ScriptedLLM("medical"), typed_output_key=Answer
    )

    assert workflow.run(request="a limp").output == "medical: a limp"


def test_a_typed_keys_identity_is_its_class():
    twin = type("Answer", (TypedKey,), {})
    scope = (
        sequence(Agent(typed_output_key=Answer)(lambda: "ours"))
        .run({twin: "twin"}, Answer="text")
        .scope
    )

    assert (scope[Answer], scope[twin], scope["Answer"]) == ("ours", "twin", "text")


def test_both_output_keys_are_refused():
    both = {"output_key": "Answer", "typed_output_key": Answer}

    with pytest.raises(BindingError, match="cannot be given together"):
        sequence(Agent(**both)(lambda: ""))
    with pytest.raises(BindingError, match="cannot be given together"):
        sequence(Agent(lambda: ""), **both)


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (int, "7", 7),
        (bool, "true", True),
        (Point, '{"x": 1}', Point(1)),
        (Point, {"x": "1"}, Point(1)),
        (str, 7, "7"),
        (str, "", ""),
        (Point, "oops", None),
        (threading.Event, 1, None),
    ],
)
def test_arguments_are_converted_and_a_failure_reaches_the_handler(kind, given, expected):
    @Agent(output_key="out")
    def take(value: kind):
        return value

    workflow = sequence(
        take, output_key="out", on_error=lambda failure: Recovery.substitute("hidden")
    )

    if expected is None:
        with pytest.raises(ArgumentError, match="the argument `value` of `take` must be"):
            sequence(take).run(value=given)
        assert workflow.run(value=given).output == "hidden"
    else:
        assert workflow.run(value=given).output == expected


@pytest.mark.parametrize("async_", [False, True])
@pytest.mark.parametrize("key", ["story", "", "overwritten"])
def test_an_error_is_the_same_in_the_background_and_never_lost(async_, key):
    @Agent(output_key=key, async_=async_)
    @Prompt("Write")
    def write() -> str: ...

    workflow = sequence(
        write,
        Agent(output_key="overwritten")(lambda: 1),
        llm=ScriptedLLM(OSError("down")),
        output_key="story",
    )

    with pytest.raises(AgentInvocationError, match="`write` failed: OSError: down") as raised:
        workflow.run()
    assert isinstance(raised.value.__cause__, OSError)


def test_async_agents_overlap_even_from_inside_nested_workflows():
    together = threading.Barrier(3, timeout=30)
    first, second = (
        Agent(output_key=key, async_=True)(lambda: together.wait() + 1) for key in "ab"
    )
    last = Agent(output_key="c")(lambda: together.wait() + 1)

    total = sequence(
        sequence(first, output_key="a"), second, last, output=lambda scope: sum(scope.values())
    )

    assert asyncio.run(total.arun()).output == 6


def test_an_async_agent_can_retry_on_the_key_that_it_writes():
    faults = [OSError()]

    @Agent(output_key="story", async_=True)
    def edit(story: str):
        if faults:
            raise faults.pop()
        return story.upper()

    assert (
        sequence(edit, edit, output_key="story", on_error=lambda failure: Recovery.retry())
        .run(story="a")
        .output
        == "A"
    )


def test_parallel_overlaps_and_reports_every_failure():
    together = threading.Barrier(2, timeout=30)
    agents = [Agent(name=name)(lambda: together.wait() / 0) for name in "ab"]

    with pytest.raises(AgentInvocationError, match="`a` failed: ZeroDivisionError") as raised:
        parallel(*agents).run()
    assert "`b` failed" in raised.value.__notes__[0]


def test_a_substitute_feeds_the_next_agent_and_none_erases_a_key():
    failed = []

    @Agent(output_key="story")
    def edit(story: str, style: str): ...

    class Publisher:
        @Agent(output_key="book")
        def publish(self, story: str):
            return story

    def substitute(failure):
        failed.append((failure.agent, type(failure.error)))
        return Recovery.substitute("fallback")

    inner = sequence(edit, on_error=lambda failure: None)
    result = sequence(
        inner, Publisher(), Agent(output_key="story")(lambda: None), on_error=substitute
    ).run(story="draft")

    assert (dict(result.scope), result.output, failed) == (
        {"book": "fallback"},
        None,
        [("edit", MissingArgumentError)],
    )


def test_optional_skips_only_for_a_missing_argument_and_retries_are_bounded():
    attempts = []

    @Agent(optional=True)
    def divide(by: int, kind: Annotated[Field, Kind]):
        attempts.append(1 / by if by else None)
        raise ValueError

    workflow = sequence(divide, on_error=lambda failure: Recovery.retry())

    assert workflow.run().invocations == []
    with pytest.raises(AgentInvocationError):
        workflow.run(by=0)
    assert len(attempts) == 100


@pytest.mark.parametrize(
    ("scores", "test_at_end", "calls"),
    [([0.5] * 9, False, "sesese"), ([0.5, 0.9], False, "ses"), ([0.5, 0.9], True, "sese")],
)
def test_a_loops_limit_and_exit_point(scores, test_at_end, calls):
    score, edit = (
        Agent(name="s", output_key="score")(lambda: scores.pop(0)),
        Agent(name="e")(lambda: None),
    )

    result = loop(
        score,
        edit,
        until=lambda scope: scope["score"] >= 0.8,
        max_iterations=3,
        test_at_end=test_at_end,
    ).run()

    assert "".join(each.agent for each in result.invocations) == calls


def test_a_conditional_tests_all_before_it_runs_any():
    def spoil(scope: Scope):
        del scope["go"]

    branch = (lambda scope: "go" in scope), Agent(spoil)

    assert [
        len(conditional(branch, branch).run(**values).invocations) for values in ({"go": 1}, {})
    ] == [2, 0]


@Agent(output_key="double")
def double(number: int):
    return 2 * number if number else 1 / 0


@pytest.mark.parametrize(
    ("options", "script", "expected"),
    [
        (
            {
                "response": "summary",
                "output_key": "city",
                "output": lambda scope: f"It is {scope['city']}",
            },
            ["Oslo"],
            "It is Oslo",
        ),
        ({"response": "summary"}, [""], None),
        (
            {},
            [
                call("triple"),
                call("double"),
                call("double", number="x"),
                call("double", number=3),
                "Six",
            ],
            6,
        ),
        (
            {"max_invocations": 2},
            [call("double", number=1), [call("double", number=2), call("double", number=3)]],
            4,
        ),
        ({"response": "scored"}, [call("double", number=1), "Two", "[3, 8]"], "Two"),
        ({"response": "scored"}, [call("double", number=1), "Two", "[5, 5]"], 2),
    ],
)
def test_a_supervisor(options, script, expected):
    llm = ScriptedLLM(*script)

    assert supervisor(double, llm=llm, **options).run(request="go").output == expected
    assert len(llm.requests) == len(script)


def test_a_supervisor_calls_a_nested_workflow_and_raises_its_failure():
    nested = sequence(double, name="maths", output_key="double")

    assert (
        supervisor(nested, llm=ScriptedLLM(call("maths", number=2), "Four"))
        .run(request="go")
        .output
        == 4
    )
    with pytest.raises(AgentInvocationError, match="ZeroDivisionError"):
        supervisor(nested, llm=ScriptedLLM(call("maths", number=0))).run(request="go")


class Hotel:
    def __init__(self):
        self.log = []

    @Tool
    def reserve(self, room: int):
        self.log.append(room)
        return f"booking {room}"

    @Tool
    def pay(self):
        raise OSError

    @CompensateFor("reserve")
    def release(self, execution: Execution):
        self.log.append(f"undo {execution.result}")
        assert execution.call.arguments["room"] != 2


def reserver(room, **members):
    def reserve(tools: Tools):
        tools.call("reserve", room=room)

    return Agent(name=f"room{room}", **members)(reserve)


def test_a_tools_failure_undoes_the_batch_and_the_agent_carries_on():
    @Agent(compensate_on_error=True, output_key="out")
    @Prompt("Book")
    def book() -> str: ...

    llm = ScriptedLLM([call("pay"), call("reserve", room=5)], call("pay"), "Sorry")

    assert (
        sequence(book, llm=llm, tools=[hotel := Hotel()], output_key="out").run().output == "Sorry"
    )
    assert hotel.log == [5, "undo booking 5"]


@pytest.mark.parametrize("async_", [False, True])
def test_a_failed_run_is_undone_across_agents_newest_first_once_past_a_failing_compensator(async_):
    inner = sequence(
        reserver(2), reserver(3), Agent(async_=async_)(lambda: 1 / 0), compensate_on_error=True
    )
    workflow = sequence(
        reserver(1, compensate_on_error=True), reserver(9), inner, tools=[hotel := Hotel()]
    )

    with pytest.raises(AgentInvocationError):
        workflow.run()

    assert hotel.log == [1, 9, 2, 3, "undo booking 3", "undo booking 2", "undo booking 1"]


def test_a_recovered_failure_undoes_nothing():
    options = {"compensate_on_error": True, "on_error": lambda failure: Recovery.substitute(None)}
    sequence(reserver(1), Agent(lambda: 1 / 0), tools=[hotel := Hotel()], **options).run()

    assert hotel.log == [1]


@pytest.mark.parametrize(
    ("mark", "method", "message"),
    [
        (CompensateFor("reserv"), lambda self: None, "did you mean `reserve`"),
        (CompensateFor("pay"), lambda self, amount: None, "needs parameters of `pay`"),
        (CompensateFor("reserve"), lambda self: None, "is the second for `reserve`"),
    ],
)
def test_a_wrong_compensator_is_refused(mark, method, message):
    with pytest.raises(BindingError, match=message):
        sequence(double, tools=[type("Inn", (Hotel,), {"undo": mark(method)})()])


def test_a_prompt_is_checked_before_anything_runs_and_its_arguments_stay_text():
    ran, llm = [], ScriptedLLM("ok")
    echo = Agent(summarized_context=["nobody"])(Prompt("Say {text} {{sic}}")(lambda text: None))

    with pytest.raises(BindingError, match=r"@Prompt\.template names `text\.__class__`"):
        sequence(Agent(Prompt("{text.__class__}")(lambda text: None)))
    with pytest.raises(BindingError, match="@Prompt needs a model"):
        sequence(Agent(lambda: ran.append(True)), echo).run(text="")
    with pytest.warns(BindingWarning, match="`nobody`, which is not in the workflow"):
        sequence(echo, llm=llm).run(text="{text}")
    assert (ran, llm.requests[0].messages[0].content) == ([], "Say {text} {sic}")
