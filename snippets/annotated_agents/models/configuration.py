"""Let whoever deploys an agent override its `LLMSpec`, from files, the environment or elsewhere."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import pydantic

from annotated_agents.core.annotation import suggestion
from annotated_agents.core.errors import BindingError
from annotated_agents.core.hints import shared_hints, type_name
from annotated_agents.core.retry import Retry
from annotated_agents.models.llm_spec import LLMSpec, Provider

_ROLES = "roles"


class ConfigSource(Protocol):
    """Somewhere that holds overrides of `LLMSpec`, such as a configuration service."""

    def table_for(self, agent: str, /) -> Mapping[str, Any]:
        """Return an agent's options. Under `roles` there may be a table for each of its roles."""


ConfigLayer = ConfigSource | Mapping[str, Mapping[str, Any]] | str | os.PathLike[str]
"""A source, tables by the agent's name, or the path of a TOML file of such tables."""
LLMConfig = ConfigLayer | Sequence[ConfigLayer]
"""One layer of overrides, or a list of them in which the last wins."""


class EnvironmentConfig:
    """Reads `LLM__SUPPORT__MODEL` for an agent, and `LLM__SUPPORT__BILLING__MODEL` for a role.

    Args:
        prefix: The first part of each variable's name.
    """

    def __init__(self, prefix: str = "LLM") -> None:
        self._prefix = prefix

    def table_for(self, agent: str, /) -> Mapping[str, Any]:
        """Return the options that the environment has for an agent."""
        start, table = f"{self._prefix}__{_plain(agent)}__".upper(), dict[str, Any]()
        for variable, text in sorted(os.environ.items()):
            if variable.upper().startswith(start):
                *path, option = variable[len(start) :].lower().split("__")
                kind = Retry if path[-1:] == ["retry"] else LLMSpec
                if len(path) > (1 if kind is Retry else 0):
                    path.insert(0, _ROLES)
                inner = table
                for name in path:
                    inner = inner.setdefault(name, {})
                inner[option] = _parsed(variable, text.strip(), kind, option)
        return table


class Configuration:
    """The overrides for one agent, workflow or planning agent."""

    def __init__(self, config: LLMConfig | None, agent: str) -> None:
        sources = config if isinstance(config, list | tuple) else [config or {}]
        self._agent = agent
        self._tables = [_table(each, agent) for each in sources]

    def has_table(self, *role: str) -> bool:
        """Return whether there are overrides for a role that has one of some names."""
        return any(_role_tables(table, role) for _, table in self._tables)

    def check_roles(self, known: Collection[str]) -> None:
        """Raise for a table whose role does not exist."""
        for origin, table in self._tables:
            for name in table.get(_ROLES, ()):
                if _plain(name) not in map(_plain, known):
                    problem = f"has a table for the unknown role `{name}`{suggestion(name, known)}"
                    raise BindingError(f"{origin}: [{self._agent}] {problem}")

    def applied(self, spec: LLMSpec | None, *role: str) -> LLMSpec | None:
        """Return a spec with the agent's overrides, and those of a role with one of some names."""
        is_declared, place = spec is not None, ""
        for place, given in self._overrides(role):
            spec = _overridden(spec or LLMSpec(model=""), given, place)
        if spec and not (spec.model or is_declared):
            raise BindingError(f"{place} needs `model`, since the agent declares none")
        return spec

    def _overrides(self, role: Sequence[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for origin, table in self._tables:
            if own := {name: each for name, each in table.items() if name != _ROLES}:
                yield f"{origin}: [{self._agent}]", own
            for name, given in _role_tables(table, role).items():
                yield f"{origin}: [{self._agent}.{_ROLES}.{name}]", given


def _overridden(spec: LLMSpec, table: Mapping[str, Any], place: str) -> LLMSpec:
    given, members = dict(table), [field.name for field in dataclasses.fields(LLMSpec)]
    for key in sorted(given.keys() - members):
        raise BindingError(f"{place} has the unknown key `{key}`{suggestion(key, members)}")
    if isinstance(retry := given.get("retry"), Mapping):
        try:
            given["retry"] = dataclasses.replace(spec.retry or Retry(), **retry)
        except TypeError as error:
            raise BindingError(f"{place} has a `retry` that is not valid: {error}") from None
    given["provider"] = provider = str(given.get("provider", spec.provider)).lower()
    if provider != spec.provider:
        # Neither provider's key may go to the other's server.
        is_hosted = provider in (Provider.OPENAI, Provider.ANTHROPIC)
        if is_hosted and spec.endpoint and not given.keys() & {"endpoint", "api_key_env"}:
            problem = "changes `provider`, so it must also give `endpoint`, which may be empty"
            raise BindingError(f"{place} {problem}")
        given = {"api_key_env": "", "fallback_model": "", **given}
    return dataclasses.replace(spec, **given)


def _table(source: Any, agent: str) -> tuple[str, Mapping[str, Any]]:
    """Return the name of a source for messages, and its table for an agent."""
    if hasattr(source, "table_for"):
        origin = type(source).__name__
        tables = {agent: source.table_for(agent)}
    elif isinstance(source, Mapping):
        origin, tables = "llm_config", dict(source)
    elif isinstance(source, str | os.PathLike):
        origin, tables = os.fspath(source), _read(Path(source))
    else:
        raise BindingError(f"llm_config: a {type(source).__name__} is no path, mapping or source")
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise BindingError(f"{origin}: `{name}` must be in the table of an agent, as [{agent}]")
    roles = (table := tables.get(agent, {})).get(_ROLES, {})
    if not isinstance(roles, Mapping) or not all(
        isinstance(each, Mapping) for each in roles.values()
    ):
        raise BindingError(f"{origin}: a role's options go in [{agent}.{_ROLES}.<its name>]")
    return origin, table


def _role_tables(table: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    wanted = set(map(_plain, names))
    return {name: each for name, each in table.get(_ROLES, {}).items() if _plain(name) in wanted}


def _plain(name: str) -> str:
    """Return a name as an environment variable can hold it."""
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()


def _parsed(variable: str, text: str, kind: type, option: str) -> Any:
    hints = shared_hints(kind, variable)
    options = [
        field.name for field in dataclasses.fields(kind) if not field.name.startswith("retry")
    ]
    if option not in options:
        raise BindingError(f"{variable} names no option{suggestion(option, options)}")
    if option == "provider":
        return text
    try:
        return pydantic.TypeAdapter(hints[option]).validate_python(text)
    except pydantic.ValidationError:
        raise BindingError(f"{variable} must be {type_name(hints[option])}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BindingError(f"{path}: cannot be read as TOML: {error}") from None
