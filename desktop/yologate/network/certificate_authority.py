"""The private certificate authority with which the proxy ends TLS. Only contained commands trust it."""

import base64
import contextlib
import functools
import hashlib
import os
import re
import ssl
import struct
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from yologate.network.addresses import is_loopback
from yologate.platform.certificate_store import load_certificate_store
from yologate.platform.folders import data_folder, make_private

CERTIFICATE_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "HTTPLIB2_CA_CERTS",
    "NIX_SSL_CERT_FILE",
    "CONDA_SSL_VERIFY",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
)
# A direct connection is known only by its address, and not every client says which name it means.
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_CERTIFICATE_START = b"-----BEGIN CERTIFICATE-----"


def users_roots(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The files of certificates that the user's own programs trust."""
    named = [environment.get(name) for name in CERTIFICATE_VARIABLES]
    if not environment.get("SSL_CERT_FILE"):
        named += [ssl.get_default_verify_paths().cafile, "/etc/ssl/cert.pem", "/etc/ssl/certs/ca-certificates.crt"]
    return tuple(sorted({os.path.realpath(path) for path in set(named) if path and os.path.isfile(path)}))


def _write_once(path: Path, content: bytes) -> None:
    """Whoever comes first wins, and nobody sees half a file."""
    with tempfile.NamedTemporaryFile(dir=make_private(path.parent)) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)


def authority_file() -> Path:
    """The key, then the certificate. Kept on disk because a client loads its roots before it connects."""
    path = data_folder() / "network" / "authority-1.pem"
    if not path.exists():
        import trustme

        authority = trustme.CA(organization_name="Yologate", organization_unit_name="Contained commands")
        _write_once(path, authority.private_key_pem.bytes() + authority.cert_pem.bytes())
    return path


def _key_and_certificate(path: Path) -> tuple[bytes, bytes]:
    key, start, rest = path.read_bytes().partition(_CERTIFICATE_START)
    return key, start + rest


def certificate_bundle(roots: tuple[str, ...]) -> Path:
    """Our certificate with the user's roots, which a command needs for a host that is open to it."""
    authority = authority_file()
    versions = [(name, os.stat(name).st_mtime_ns) for name in (str(authority), *roots)]
    path = authority.with_name(f"bundle-{hashlib.sha256(ascii(versions).encode()).hexdigest()[:16]}.pem")
    if not path.exists():
        parts = [_key_and_certificate(authority)[1], *(Path(name).read_bytes() for name in roots)]
        _write_once(path, b"\n".join(parts))
    return path


@functools.lru_cache(maxsize=4)
def java_trust_store(bundle: Path) -> bytes:
    """As a JKS file, which unlike PKCS #12 opens both with Java's usual password and with none."""
    roots = [base64.b64decode(it) for it in re.findall(_CERTIFICATE_START + rb"([^-]+)", bundle.read_bytes())]
    store = struct.pack("!3I", 0xFEEDFEED, 2, len(roots))
    for number, root in enumerate(roots):
        # A trusted certificate: its alias, date, type and content.
        store += struct.pack("!IH8sQH5sI", 2, 8, b"%08d" % number, 0, 5, b"X.509", len(root)) + root
    return store + hashlib.sha1("changeit".encode("utf-16-be") + b"Mighty Aphrodite" + store).digest()


class ServerCertificate(NamedTuple):
    context: ssl.SSLContext
    # The SHA-256 of its public key, in Base64, by which a browser can be told to accept it.
    fingerprint: str


def issue_certificate(authority: Path, host: str) -> ServerCertificate:
    import trustme
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key, certificate = _key_and_certificate(authority)
    issued = trustme.CA.from_pem(certificate, key).issue_cert(
        *dict.fromkeys([host, *_LOOPBACK_NAMES * is_loopback(host)])
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with issued.private_key_and_cert_chain_pem.tempfile(dir=str(authority.parent)) as chain:
        context.load_cert_chain(chain)
    public_key = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes()).public_key()
    digest = hashlib.sha256(public_key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    return ServerCertificate(context, base64.b64encode(digest).decode())


@functools.lru_cache(maxsize=256)
def server_context(authority: Path, host: str) -> ssl.SSLContext:
    """Answers as `host`, or as the name that the client asks for."""
    context = issue_certificate(authority, host).context

    def choose(connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, _: object) -> None:
        if name and name != host:
            connection.context = server_context(authority, name)

    context.sni_callback = choose
    return context


@functools.lru_cache(maxsize=4)
def client_context(roots: tuple[str, ...], folder: str | None) -> ssl.SSLContext:
    """Verifies a real server. Our own authority is not among its roots."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name in roots:
        context.load_verify_locations(name)
    if folder := folder or ssl.get_default_verify_paths().capath:
        context.load_verify_locations(capath=folder)
    load_certificate_store(context)
    return context
