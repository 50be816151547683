"""The tool groups that every planning run has."""

from collections.abc import Mapping, Sequence
from enum import StrEnum, auto

from annotated_agents.tools.builtin import BuiltInTool


class CoreToolGroups(StrEnum):
    """The groups that `with_tool_group` knows without `tool_groups`, which may replace them."""

    WEB = auto()
    """The tools of `BuiltInTool.WEB_SEARCH_TOOLS`."""


CORE_GROUPS: Mapping[str, Sequence[object]] = {CoreToolGroups.WEB: [BuiltInTool.WEB_SEARCH_TOOLS]}
