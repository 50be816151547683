"""`DIDSpec`: a W3C `did:key` on Ed25519, with which an agent signs."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import base58
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.secrets import secret_from

_PREFIX = "did:key:z"
_ED25519_MULTICODEC = b"\xed\x01"
_RELATIONS = ("authentication", "assertionMethod", "capabilityDelegation", "capabilityInvocation")


class Identity:
    """An Ed25519 key pair. Its `did` is an identifier that contains the public key.

    Args:
        key: The private key. By default a new one is generated.
    """

    def __init__(self, key: Ed25519PrivateKey | None = None) -> None:
        self._key = key or Ed25519PrivateKey.generate()
        public = _ED25519_MULTICODEC + self._key.public_key().public_bytes_raw()
        self.did = _PREFIX + base58.b58encode(public).decode()

    def sign(self, message: bytes) -> bytes:
        """Return the signature of a message."""
        return self._key.sign(message)

    def document(self) -> dict[str, Any]:
        """Return the DID document."""
        key = self.did.rpartition(":")[2]
        method = {"id": f"{self.did}#{key}", "type": "Multikey", "controller": self.did}
        return {
            "@context": ["https://www.w3.org/ns/did/v1", "https://w3id.org/security/multikey/v1"],
            "id": self.did,
            "verificationMethod": [{**method, "publicKeyMultibase": key}],
            **{relation: [method["id"]] for relation in _RELATIONS},
        }

    @staticmethod
    def verify(did: str, message: bytes, signature: bytes) -> bool:
        """Return whether the holder of a `did:key` signed a message. Other identifiers fail."""
        with suppress(ValueError, InvalidSignature):
            public = base58.b58decode(did.removeprefix(_PREFIX))
            if did.startswith(_PREFIX) and public.startswith(_ED25519_MULTICODEC):
                Ed25519PublicKey.from_public_bytes(public[2:]).verify(signature, message)
                return True
        return False


class Keyring:
    """Holds an agent's identity. A `DIDSpec` sets it, and otherwise it is created on first use."""

    @cached_property
    def identity(self) -> Identity:
        """The agent's key pair."""
        return Identity()


@dataclass(frozen=True, kw_only=True)
class DIDSpec(Annotation):
    """Gives an agent the same identifier each time it is built."""

    key_file: str | os.PathLike[str] = ""
    """A PEM file with the private key. A missing one is created, readable only by its owner."""
    seed_env: str = ""
    """In place of a file, the environment variable that holds the key as 64 hexadecimal digits."""

    def load(self, site: Site) -> Identity:
        """Return the identity whose key this names."""
        if self.key_file and self.seed_env:
            raise site.error(self, "takes `key_file` or `seed_env`, not both")
        return Identity(self._from_file(site) if self.key_file else self._from_seed(site))

    def _from_seed(self, site: Site) -> Ed25519PrivateKey | None:
        if not self.seed_env:
            return None
        with suppress(ValueError):
            seed = bytes.fromhex(secret_from(self.seed_env, self, site, "seed_env"))
            return Ed25519PrivateKey.from_private_bytes(seed)
        raise site.error(self, "names a variable that is not 64 hexadecimal digits", "seed_env")

    def _from_file(self, site: Site) -> Ed25519PrivateKey:
        path = Path(self.key_file)
        try:
            if not path.exists():
                _create_key(path)
            key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except (OSError, TypeError, ValueError) as error:
            raise site.error(self, f"{path} cannot be used: {error}", "key_file") from None
        if not isinstance(key, Ed25519PrivateKey):
            raise site.error(self, f"{path} is not an Ed25519 key", "key_file")
        return key


def _create_key(path: Path) -> None:
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(pem)
        draft.flush()
        # A link appears whole, and never replaces a key that another process has just made.
        with suppress(FileExistsError):
            os.link(draft.name, path)
