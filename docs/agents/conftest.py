"""Each page runs in a fork of the worker, so what is imported here is imported only once."""

import annotated_agents.planning
import annotated_agents.roles
import annotated_agents.testing
import annotated_agents.workflows  # noqa: F401
