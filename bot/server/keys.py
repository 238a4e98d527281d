"""The keys that sign handoffs. The first signs and all verify."""

import hmac
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

# Signatures are public, so a short key can be guessed offline.
STRONG_LENGTH = 24


def handoff_keys(env: Mapping[str, str]) -> tuple[bytes, ...]:
    """The keys in HANDOFF_KEYS, separated by commas or white space. Empty when it is unset."""
    words = env.get("HANDOFF_KEYS", "").replace(",", " ").split()
    return tuple(word.encode(errors="surrogateescape") for word in words)


def derived_key(private_key: "RSAPrivateKey") -> bytes:
    """The same however the key's file is spelt, and printable, to fit in HANDOFF_KEYS."""
    numbers = private_key.private_numbers()
    material = b"%x:%x" % tuple(sorted((numbers.p, numbers.q)))
    return hmac.digest(material, b"verified-delivery/handoff-key-v1", "sha256").hex().encode()
