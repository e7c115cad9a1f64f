"""The key of a cluster: one PEM text with a private key, its certificate and the CA to trust.

A Dask port runs whatever code it is sent, so only holders of the key may connect.
"""

import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

from arbormix.errors import InvalidInputError


def make_key() -> str:
    """A new key, whose certificate is its own CA."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "arbormix cluster")])
    yesterday = datetime.now(UTC) - timedelta(days=1)  # The hosts' clocks may differ.
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(yesterday)
        .not_valid_after(yesterday + timedelta(days=3650))
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (secret + certificate.public_bytes(pem)).decode()


def key_for(scheduler: str, path: Path) -> str | None:
    """The key in `path` for a tls:// address; None for a tcp:// one."""
    if scheduler.startswith("tcp://"):
        return None
    if not scheduler.startswith("tls://"):
        raise InvalidInputError(f"the scheduler {scheduler!r} must start with tls:// or tcp://")
    return read_key(path)


def read_key(path: Path) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(path)
    except OSError as error:
        raise InvalidInputError(
            f"cannot use the cluster key {path} ({error.strerror}); copy the file that "
            "`arbormix scheduler` made, and name it with --cluster-key"
        ) from error
    return path.read_text()


def security_of(key: str | None) -> Security:
    if key is None:
        return Security()
    roles, parts = ("client", "scheduler", "worker"), ("cert", "key")
    own = {f"tls_{role}_{part}": key for role in roles for part in parts}
    return Security(require_encryption=True, tls_ca_file=key, **own)
