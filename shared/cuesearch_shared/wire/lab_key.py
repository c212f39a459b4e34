"""The lab key: one short secret from which both ends derive their CURVE key pairs.

Whoever holds it can act as a booth or as the service, so it is typed on lab machines only.
"""

import hashlib
import re
import secrets

import zmq
from zmq.utils import z85

from cuesearch_shared.errors import CuesearchError

# No letters that look like digits. 24 of them carry 118 bits.
_ALPHABET = "23456789abcdefghjkmnpqrstvwxyz"
_LENGTH = 24


class LabKey:
    """A lab's key, read from the text that someone typed. Letter case, hyphens and spaces do not matter."""

    def __init__(self, typed: str) -> None:
        self._secret = re.sub(r"[\s-]", "", typed.lower())
        if len(self._secret) != _LENGTH or not set(self._secret) <= set(_ALPHABET):
            raise CuesearchError(
                "That is not a lab key. A key has six groups of four characters; `cuesearch serve` prints it."
            )

    @classmethod
    def generate(cls) -> "LabKey":
        return cls("".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH)))

    @property
    def text(self) -> str:
        """The key as it is printed, in six groups of four characters."""
        return "-".join(self._secret[start : start + 4] for start in range(0, _LENGTH, 4))

    @property
    def booth_public_key(self) -> bytes:
        """The only client key that the service's authenticator admits, in ZeroMQ's Z85 encoding."""
        return zmq.curve_public(self._secret_key("booth"))

    def secure_booth(self, socket: zmq.Socket[bytes]) -> None:
        """Make a booth's socket encrypt its messages. Call this before it connects."""
        socket.curve_secretkey = self._secret_key("booth")
        socket.curve_publickey = self.booth_public_key
        socket.curve_serverkey = zmq.curve_public(self._secret_key("service"))

    def secure_service(self, socket: zmq.Socket[bytes]) -> None:
        """Make the service's socket require encryption. Call this before it binds."""
        socket.curve_secretkey = self._secret_key("service")
        socket.curve_server = True

    def _secret_key(self, role: str) -> bytes:
        """Return the CURVE secret key of the role "booth" or "service", in Z85."""
        key: bytes = z85.encode(hashlib.sha256(f"cuesearch {role} {self._secret}".encode()).digest())
        return key
