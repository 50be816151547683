"""Let whoever deploys an agent override its `LLMSpec`."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from annotated_agents.core.annotation import suggestion
from annotated_agents.core.errors import BindingError
from annotated_agents.core.retry import Retry
from annotated_agents.models.llm_spec import LLMSpec, Provider

LLMConfig = Mapping[str, Mapping[str, Any]] | str | os.PathLike[str]
"""Options of `LLMSpec` by the name of the agent, or the path of a TOML file that holds them."""


def configured(spec: LLMSpec | None, config: LLMConfig, agent: str) -> LLMSpec | None:
    """Return `spec` with the overrides that the configuration has for an agent."""
    origin = "llm_config" if isinstance(config, Mapping) else os.fspath(config)
    tables = config if isinstance(config, Mapping) else _read(Path(config))
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise BindingError(f"{origin}: `{name}` must be in the table of an agent, as [{agent}]")
    if not (given := dict(tables.get(agent, {}))):
        return spec
    members = [field.name for field in dataclasses.fields(LLMSpec)]
    for key in sorted(given.keys() - members):
        raise BindingError(
            f"{origin}: [{agent}] has the unknown key `{key}`{suggestion(key, members)}"
        )
    if "provider" in given:
        given["provider"] = str(given["provider"]).lower()
    if isinstance(retry := given.get("retry"), Mapping):
        try:
            given["retry"] = Retry(**retry)
        except TypeError as error:
            raise BindingError(f"{origin}: [{agent}.retry] is not valid: {error}") from None
    if spec is not None:
        if (provider := given.get("provider", spec.provider)) != spec.provider:
            # Neither provider's key may go to the other's server.
            is_hosted = provider in (Provider.OPENAI, Provider.ANTHROPIC)
            if is_hosted and spec.endpoint and not given.keys() & {"endpoint", "api_key_env"}:
                problem = "changes `provider`, so it must also give `endpoint`, which may be empty"
                raise BindingError(f"{origin}: [{agent}] {problem}")
            given = {"api_key_env": "", "fallback_model": "", **given}
        return dataclasses.replace(spec, **given)
    if "model" not in given:
        raise BindingError(f"{origin}: [{agent}] needs `model`, since the agent declares none")
    return LLMSpec(**given)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BindingError(f"{path}: cannot be read as TOML: {error}") from None
