"""`WebService`: an action that is one HTTP request."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar
from urllib.parse import quote, urlsplit

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import ArgumentError, FormatError, NoReplyError
from annotated_agents.core.execution import invoke
from annotated_agents.core.hints import alternatives
from annotated_agents.core.http import Reply, exchange, is_url
from annotated_agents.core.secrets import redact, secret_from
from annotated_agents.core.values import as_data, as_text, valid_unicode
from annotated_agents.models.shapes import shape_of
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class HttpMethod(StrEnum):
    """The HTTP method of a `WebService`."""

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
    """The headers that are sent with each request."""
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
        convert = _converter(returns, site, token)
        in_query = self.method in (HttpMethod.GET, HttpMethod.DELETE)
        action.is_idempotent |= self.method not in (HttpMethod.POST, HttpMethod.PATCH)

        def send(call: Call) -> Any:
            values = as_data(call.arguments)
            url = _PLACEHOLDER.sub(lambda found: _segment(found[1], values), self.endpoint)
            rest = {aliases[name]: each for name, each in values.items() if name not in placed}
            call.progress.arguments = call.arguments
            try:
                reply = exchange(
                    self.method,
                    url,
                    query=_query(valid_unicode(rest)) if in_query else None,
                    json=None if in_query else valid_unicode(rest),
                    headers=headers,
                    timeout_ms=self.timeout_ms,
                    secret=token,
                )
            except NoReplyError:
                call.progress.is_in_doubt = True
                raise
            # A GET changes nothing, so it alone may be repeated in the hope of a better body.
            call.progress.is_committed = self.method != HttpMethod.GET or not reply.body
            try:
                result = convert(reply)
            except FormatError as error:
                # An action that has called this one must not send the request again either.
                error.is_retryable = not call.progress.is_committed
                raise
            call.progress.has_returned = True
            return result

        return lambda call: invoke(send, call)


def _converter(returns: Any, site: Site, token: str) -> Callable[[Reply], Any]:
    """Return the function that turns a reply into a value of the method's return type."""
    kinds = alternatives(returns)
    shape = None if bytes in kinds else shape_of(returns, site)

    def convert(reply: Reply) -> Any:
        if not reply.body and type(None) in kinds:
            return None
        if bytes in kinds or (returns is Any and _is_binary(reply)):
            return reply.body
        text = redact(reply.body.decode(reply.encoding, errors="replace"), [token])
        try:
            if shape:
                return shape.parse(text)
            return text if returns is str else _value(reply, text)
        except FormatError as error:
            problem = f"the request succeeded, but the service's answer does not fit: {error}"
            raise FormatError(problem) from None

    return convert


def _is_binary(reply: Reply) -> bool:
    kind, _, subtype = reply.media_type.partition("/")
    is_media = kind in ("image", "audio", "video", "font") and not subtype.endswith("xml")
    return is_media or subtype in ("octet-stream", "pdf", "zip", "gzip")


def _segment(name: str, values: Mapping[str, Any]) -> str:
    if (text := as_text(values[name])) in ("", ".", ".."):
        raise ArgumentError(f"`{name}` may not be `{text}`, which would change the path")
    return quote(valid_unicode(text), safe="")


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
        raise FormatError("it is not the JSON that it claims to be") from None
