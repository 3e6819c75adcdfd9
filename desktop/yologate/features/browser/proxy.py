"""The only way out for one conversation's tabs. It ends TLS, so that frames, workers and sockets are all seen alike."""

import asyncio
import base64
import contextlib
import hashlib
import hmac
import secrets
import socket
import ssl

import h11
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from yologate.features.browser.proxy_connection import ProxyConnection
from yologate.features.browser.request_guard import RequestGuard
from yologate.network.destination import Destination
from yologate.network.streams import Stream
from yologate.platform.folders import data_folder, make_private

USER = "yologate"
GREETING_SECONDS = 30
MAX_HEAD_BYTES = 65_536
_TLS_HANDSHAKE = b"\x16"
_WHO_IS_IT = (
    b'HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="Yologate"\r\n'
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)


class Certificate:
    """Made for one run of the browser, which takes its key for any host. Real servers are verified by the relay."""

    def __init__(self) -> None:
        issued = trustme.CA(organization_name="Yologate").issue_cert("yologate.invalid")
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with issued.private_key_and_cert_chain_pem.tempfile(dir=str(make_private(data_folder()))) as chain:
            self.context.load_cert_chain(chain)
        key = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes()).public_key()
        digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        self.fingerprint = base64.b64encode(digest).decode()


def _starts_tls(connection: socket.socket) -> bool:
    """A WebSocket without TLS comes through a tunnel too."""
    with contextlib.suppress(OSError, ValueError):
        connection.settimeout(GREETING_SECONDS)
        try:
            return connection.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE
        finally:
            connection.setblocking(False)
    return False


class BrowserProxy:
    def __init__(self, guard: RequestGuard, certificate: Certificate) -> None:
        self._guard, self._certificate = guard, certificate
        # Any program on this computer can connect to the port.
        self.password = secrets.token_urlsafe(24)
        self.was_used = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._tasks = {asyncio.create_task(self._accept())}

    async def close(self) -> None:
        for task in (tasks := list(self._tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._listener.close()

    async def _accept(self) -> None:
        while True:
            with contextlib.suppress(ConnectionError):
                connection, _ = await asyncio.get_running_loop().sock_accept(self._listener)
                self._tasks.add(task := asyncio.create_task(self._serve(connection)))
                task.add_done_callback(self._tasks.discard)

    async def _serve(self, connection: socket.socket) -> None:
        try:
            async with asyncio.timeout(GREETING_SECONDS):
                relay = await self._greet(connection)
        except (OSError, ValueError, h11.ProtocolError):
            connection.close()
        except BaseException:
            connection.close()
            raise
        else:
            await relay.run()

    async def _greet(self, connection: socket.socket) -> ProxyConnection:
        loop, parser, received = asyncio.get_running_loop(), h11.Connection(h11.SERVER, MAX_HEAD_BYTES), b""
        while (head := parser.next_event()) is h11.NEED_DATA:
            parser.receive_data(data := await loop.sock_recv(connection, MAX_HEAD_BYTES))
            received += data
        if not isinstance(head, h11.Request):
            raise ConnectionError
        expected = b"Basic " + base64.b64encode(f"{USER}:{self.password}".encode())
        if not hmac.compare_digest(dict(head.headers).get(b"proxy-authorization", b""), expected):
            await loop.sock_sendall(connection, _WHO_IS_IT)
            raise ConnectionError
        self.was_used = True
        if head.method != b"CONNECT":
            stream = await Stream.accept(connection)
            stream.unread = received
            return ProxyConnection(self._guard, stream, "")
        destination = Destination.parse(head.target.decode())
        await loop.sock_sendall(connection, b"HTTP/1.1 200 OK\r\n\r\n")
        is_secure = await asyncio.to_thread(_starts_tls, connection)
        stream = await Stream.accept(connection, self._certificate.context if is_secure else None)
        return ProxyConnection(self._guard, stream, f"{'https' if is_secure else 'http'}://{destination}")
