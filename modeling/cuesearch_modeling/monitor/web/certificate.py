"""The monitor's own TLS certificate. No authority vouches for it, so its user compares a fingerprint."""

import ipaddress
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_LIFETIME = timedelta(days=800)  # Apple's systems take no certificate that lasts over 825
_RENEWED_WITHIN = timedelta(days=60)


@dataclass(frozen=True)
class Certificate:
    """`path` holds the private key too. `fingerprint` is the SHA-256 that a browser shows."""

    path: Path
    fingerprint: str


def load_or_create_certificate(path: Path, names: Iterable[str]) -> Certificate:
    """The one at `path`, which browsers have accepted, or else a new one for this machine's `names`."""
    with suppress(FileNotFoundError, ValueError, UnsupportedAlgorithm):
        kept = x509.load_pem_x509_certificate(text := path.read_bytes())
        serialization.load_pem_private_key(text, password=None)
        if kept.not_valid_after_utc - datetime.now(UTC) > _RENEWED_WITHIN:
            return _described(path, kept)
    key = ec.generate_private_key(ec.SECP256R1())
    made, pem = _signed(key, names), serialization.Encoding.PEM
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        file.write(made.public_bytes(pem))
    return _described(path, made)


def _described(path: Path, certificate: x509.Certificate) -> Certificate:
    return Certificate(path, certificate.fingerprint(hashes.SHA256()).hex(":").upper())


def _signed(key: ec.EllipticCurvePrivateKey, names: Iterable[str]) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "cuesearch monitor")])
    begins = datetime.now(UTC) - timedelta(days=1)  # another machine's clock may be behind
    hosts = [_host(name) for name in dict.fromkeys(["localhost", "127.0.0.1", *names]) if name.isascii()]
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(begins)
        .not_valid_after(begins + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
