"""`DIDSpec`: a W3C `did:key` on Ed25519, with which an agent signs."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import base58
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.secrets import secret_from
from annotated_agents.roles.pipeline.assembly import Assembly

_PREFIX = "did:key:z"
_ED25519_MULTICODEC = b"\xed\x01"
_RELATIONS = ("authentication", "assertionMethod", "capabilityDelegation", "capabilityInvocation")


class Identity:
    """A key pair, and the identifier that holds its public half."""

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
        """Whether the holder of a `did:key` signed a message. False for any other identifier."""
        with suppress(ValueError, InvalidSignature):
            public = base58.b58decode(did.removeprefix(_PREFIX))
            if did.startswith(_PREFIX) and public.startswith(_ED25519_MULTICODEC):
                Ed25519PublicKey.from_public_bytes(public[2:]).verify(signature, message)
                return True
        return False


@dataclass(frozen=True, kw_only=True)
class DIDSpec(Annotation):
    """Gives an agent the same identifier each time it is built."""

    key_file: str | os.PathLike[str] = ""
    """A PEM file with the private key. If there is none, it is made, for its owner alone."""
    seed_env: str = ""
    """Or else the environment variable that holds the key's 32 bytes, in hexadecimal."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Load the key."""
        if self.key_file and self.seed_env:
            raise site.error(self, "takes `key_file` or `seed_env`, not both")
        key = self._from_file(site) if self.key_file else self._from_seed(site)
        assembly.services.append(Identity(key))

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
