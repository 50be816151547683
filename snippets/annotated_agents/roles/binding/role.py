"""The base class of a role."""

from annotated_agents.pipeline.direct_calls import wrap_guarded_methods


class Role:
    """The base class of a role, whose `@ActionSpec` methods an agent can perform."""

    def __init_subclass__(cls, **options: object) -> None:
        """Give a subclass's new actions and overrides the wrappers of the guards they inherit."""
        super().__init_subclass__(**options)
        wrap_guarded_methods(cls)
