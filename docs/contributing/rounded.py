"""`@Rounded`: an action's result, with fewer decimal places."""

from dataclasses import dataclass

from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation


@dataclass(frozen=True, kw_only=True)
class Rounded(RoleAnnotation):
    """Rounds an action's result."""

    places = Place.ROLE | Place.ACTION

    digits: int = 0
    """How many decimal places to keep."""

    def bind_action(self, action: Action) -> None:
        """Add a stage that rounds what the later stages return."""

        async def rounded(call: Call, proceed: Handler) -> float:
            result: float = await proceed(call)
            return round(result, self.digits)

        action.wrap(Stage.OUTPUT_FORMAT, rounded)
