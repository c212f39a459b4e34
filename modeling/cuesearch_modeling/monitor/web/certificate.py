"""The monitor's self-signed TLS certificate. No authority vouches for it, so users compare a fingerprint."""

import ipaddress
import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_LIFETIME = timedelta(days=800)  # Apple's systems take no certificate that lasts over 825
_RENEWAL_MARGIN = timedelta(days=60)  # a certificate that expires sooner than this is replaced


@dataclass(frozen=True)
class Certificate:
    """A certificate's PEM file, which holds the private key too, and the SHA-256 that a browser shows."""

    path: Path
    fingerprint: str


def load_or_create_certificate(path: Path, names: Iterable[str]) -> Certificate:
    """Return the certificate at `path`, which browsers have accepted, or else write a new one there.

    A new one is for this machine's `names`.
    """
    certificate = _load_if_usable(path) or _create(path, names)
    return Certificate(path, certificate.fingerprint(hashes.SHA256()).hex(":").upper())


def _load_if_usable(path: Path) -> x509.Certificate | None:
    """Return the certificate in a file, or None if it is missing, damaged or about to expire."""
    try:
        pem = path.read_bytes()
        certificate = x509.load_pem_x509_certificate(pem)
        serialization.load_pem_private_key(pem, password=None)  # only to see that the key is whole
    except (FileNotFoundError, ValueError, UnsupportedAlgorithm):
        return None
    time_left = certificate.not_valid_after_utc - datetime.now(UTC)
    return certificate if time_left > _RENEWAL_MARGIN else None


def _create(path: Path, names: Iterable[str]) -> x509.Certificate:
    """Write a new key and certificate to a file that only its owner may read, and return the certificate."""
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = _self_signed(key, names)
    encoding = serialization.Encoding.PEM
    key_pem = key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(key_pem)
        file.write(certificate.public_bytes(encoding))
    return certificate


def _self_signed(key: ec.EllipticCurvePrivateKey, names: Iterable[str]) -> x509.Certificate:
    """Return a certificate for localhost and for those of the names that are ASCII."""
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "cuesearch monitor")])
    begins = datetime.now(UTC) - timedelta(days=1)  # another machine's clock may be behind
    distinct_names = dict.fromkeys(["localhost", "127.0.0.1", *names])
    hosts = [_alternative_name(name) for name in distinct_names if name.isascii()]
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


def _alternative_name(name: str) -> x509.GeneralName:
    """Return an IP address or a host name as a certificate lists it."""
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
