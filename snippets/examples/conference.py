"""A scheduler that has a model reassemble the programme until nothing is double-booked."""

from dataclasses import dataclass

from annotated_agents.planning import AchievesGoal, Action, Agent, Condition, Context, draw, run
from annotated_agents.testing import ScriptedLLM


@dataclass
class Talks:
    titles: list[str]


@dataclass
class Draft:
    hours: dict[str, int]


@dataclass
class Programme:
    lines: list[str]


@Agent(name="Scheduler", description="You plan a conference that has one room.")
class Scheduler:
    @Action(post=["no_double_booking"], can_rerun=True)
    def assemble(self, talks: Talks, clashing: Draft | None, context: Context) -> Draft:
        prompt = f"Give each of these talks an hour: {talks.titles}."
        if clashing:
            prompt += f" This attempt had a clash: {clashing.hours}."
        return context.ai.create(prompt, Draft)

    @Condition
    def no_double_booking(self, draft: Draft) -> bool:
        return len(set(draft.hours.values())) == len(draft.hours)

    @AchievesGoal(description="A programme with no clash")
    @Action(pre=["no_double_booking"])
    def confirm(self, draft: Draft) -> Programme:
        return Programme([f"{hour}:00 {title}" for title, hour in draft.hours.items()])


talks = Talks(["Owls", "Moths"])
llm = ScriptedLLM('{"hours": {"Owls": 9, "Moths": 9}}', '{"hours": {"Owls": 9, "Moths": 10}}')
result = run(Scheduler(), talks, llm=llm)

print(result.steps)
# > ['assemble', 'assemble', 'confirm']
print(result.output.lines)
# > ['9:00 Owls', '10:00 Moths']
print(draw(Scheduler(), talks))
# > flowchart LR
# >     start(["Scheduler"])
# >     step0["assemble"]
# >     start -->|"Talks"| step0
# >     step1["confirm"]
# >     step0 -->|"Draft"| step1
# >     step0 -->|"no_double_booking"| step1
# >     step1 -->|"Programme"| goal(["A programme with no clash"])
