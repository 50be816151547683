"""`WebService`: an action that is one HTTP request."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar
from urllib.parse import quote, urlsplit

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.errors import ArgumentError, FormatError
from annotated_agents.core.http import Reply, exchange, is_url
from annotated_agents.core.secrets import redact, secret_from
from annotated_agents.core.values import as_data, as_text
from annotated_agents.models.shapes import shape_of
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.call import Call, Handler

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class HttpMethod(StrEnum):
    """An HTTP method."""

    GET = "GET"
    POST = "POST"
    PUT = "PUT"
    PATCH = "PATCH"
    DELETE = "DELETE"


@dataclass(frozen=True, kw_only=True)
class WebService(Annotation):
    """Describes the request that an action makes."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"timeout_ms": (1, math.inf)}

    endpoint: str
    """The URL. Each `{name}` after the host is filled with that argument, quoted."""
    method: HttpMethod = HttpMethod.GET
    """The other arguments go in the query for `GET` and `DELETE`, and otherwise in a JSON body."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Are sent with each request."""
    auth_token_env: str = ""
    """The environment variable that holds a bearer token."""
    timeout_ms: int = 10_000
    """How long to wait for the answer."""

    def performer(self, action: Action, returns: Any) -> Handler:
        """Return a body that makes the request."""
        site, aliases = action.site, action.parameters.aliases
        if not is_url(self.endpoint) or "{" in urlsplit(self.endpoint).netloc:
            raise site.error(self, "must be an http or https URL with a fixed host", "endpoint")
        placed = _PLACEHOLDER.findall(self.endpoint)
        for name in placed:
            site.require_known(self, "endpoint", name, aliases, "a parameter")
        headers, token = dict(self.headers), ""
        if self.auth_token_env:
            token = secret_from(self.auth_token_env, self, site, "auth_token_env")
            headers["Authorization"] = f"Bearer {token}"
        shape = shape_of(returns, site)

        def perform(call: Call) -> Any:
            values = as_data(call.arguments)
            url = _PLACEHOLDER.sub(lambda found: _segment(found[1], values), self.endpoint)
            rest = {aliases[name]: each for name, each in values.items() if name not in placed}
            in_query = self.method in (HttpMethod.GET, HttpMethod.DELETE)
            reply = exchange(
                self.method,
                url,
                query=_query(rest) if in_query else None,
                json=None if in_query else rest,
                headers=headers,
                timeout_ms=self.timeout_ms,
                secret=token,
            )
            text = redact(reply.body.decode(reply.encoding, errors="replace"), [token])
            return shape.parse(text) if shape else text if returns is str else _value(reply, text)

        return perform


def _segment(name: str, values: Mapping[str, Any]) -> str:
    if (text := as_text(values[name])) in ("", ".", ".."):
        raise ArgumentError(f"`{name}` may not be `{text}`, which would change the path")
    return quote(text, safe="")


def _query(values: Mapping[str, Any]) -> dict[str, list[str]]:
    return {
        name: [as_text(each) for each in (value if isinstance(value, list) else [value])]
        for name, value in values.items()
        if value is not None
    }


def _value(reply: Reply, text: str) -> Any:
    try:
        return json.loads(text) if text and reply.media_type.endswith("json") else text
    except ValueError:
        raise FormatError("the service's answer is not the JSON that it claims to be") from None
