"""Read keys from the environment, recognise secrets, and keep them out of text."""

import os
import re
from collections.abc import Iterable

from annotated_agents.core.annotation import Annotation, Site

MASK = "***"

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|passcode|secret(?!ar)|credential|authorization$|token$"
    r"|(api|access|auth|client|encryption|licen[cs]e|master|private|session|signing|ssh)_?key"
    r"|(^|_)(pwd|pin|pin_code|otp|cvc|cvv|jwt|cookie)$"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,256}:)(?!\d+(?:[/?#]|$))\S{1,256}(?=@)")
_URL_PARAMETER = re.compile(r"([?&;]([\w.-]{1,64})=)[^\s&;#'\"]+")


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


def is_secret_name(name: str) -> bool:
    """Return whether a name, such as `apiKey` or `new_password`, suggests a secret."""
    return _SECRET_NAME.search(_WORD_START.sub("_", name).lower()) is not None


def without_url_secrets(text: str) -> str:
    """Return text in which each URL's password, and each secret in its query, is masked."""
    if "://" not in text:
        return text

    def masked(found: re.Match[str]) -> str:
        is_secret = is_secret_name(found[2]) or found[2].lower() in ("key", "sig", "signature")
        return found[1] + MASK if is_secret else found[0]

    return _URL_PARAMETER.sub(masked, _URL_PASSWORD.sub(rf"\g<1>{MASK}", text))
