"""Read keys from the environment, and keep them out of text."""

import os
import re
from collections.abc import Iterable

from annotated_agents.core.annotation import Annotation, Site

MASK = "***"


def secret_from(variable: str, annotation: Annotation, site: Site, member: str) -> str:
    """Return the value of the environment variable that a member names."""
    if secret := os.environ.get(variable, "").strip():
        if not secret.isascii() or not secret.isprintable():
            raise site.error(annotation, f"names {variable}, which is not one ASCII line", member)
        return secret
    if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        raise site.error(annotation, f"needs the environment variable {variable}", member)
    # It may be the key itself, so it is not repeated.
    raise site.error(annotation, "must be the name of an environment variable that is set", member)


def redact(text: str, secrets: Iterable[str]) -> str:
    """Return text with each secret masked."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text
