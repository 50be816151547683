"""`MCPTool`: an action that stands for the tools of an MCP server."""

import math
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Any, ClassVar

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.extras import import_extra
from annotated_agents.core.http import is_url
from annotated_agents.core.secrets import secret_from
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Handler
from annotated_agents.roles.actions.mcp_session import MCPSession

MCP_SIGNATURE = Signature(
    [
        Parameter("tool", Parameter.KEYWORD_ONLY, annotation=str),
        Parameter("arguments", Parameter.KEYWORD_ONLY, annotation=dict[str, Any], default={}),
    ]
)
"""How code calls such an action, and what its stages see."""


@dataclass(frozen=True, kw_only=True)
class MCPTool(Annotation):
    """Names a server whose tools the model is offered in place of the action."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"timeout_ms": (1, math.inf)}

    server: Any
    """The server's URL, the command that starts it, or a server object of the `mcp` SDK."""
    tools: Sequence[str] = ()
    """The tools to offer; by default all."""
    pass_env: Sequence[str] = ()
    """The environment variables to pass to a command, which otherwise gets only basic ones."""
    timeout_ms: int = 30_000
    """How long a tool may take."""

    def performer(self, action: Action, resources: ExitStack) -> Handler:
        """Return a body that calls the server, which is not contacted until the agent starts."""
        site = action.site
        secrets = {name: secret_from(name, self, site, "pass_env") for name in self.pass_env}
        self._target(site, secrets)
        action.server = session = MCPSession(
            lambda: self._target(site, secrets),
            str(site),
            wanted=self.tools,
            note=action.description,
            secrets=list(secrets.values()),
        )
        resources.callback(session.close)
        return lambda call: session.call(call, self.timeout_ms)

    def _target(self, site: Site, env: dict[str, str]) -> Any:
        """Return what the SDK's client takes."""
        sdk, server = import_extra("mcp", "mcp"), self.server
        if isinstance(server, str) and not is_url(server):
            server = shlex.split(server, posix=os.name != "nt")
        if not isinstance(server, list | tuple):
            if env:
                raise site.error(self, "does nothing unless `server` is a command", "pass_env")
            return server
        if not server:
            raise site.error(self, "is empty", "server")
        command, *words = map(os.fspath, server)
        parameters = sdk.StdioServerParameters(command=command, args=words, env=env)
        # `sys.stderr` may have been replaced by something with no descriptor for the child.
        return sdk.stdio_client(parameters, errlog=sys.__stderr__)
