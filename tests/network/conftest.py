import asyncio
import os
import socket
import ssl

import pytest
import trustme

from tests.support.web_server import WebServer
from yologate.network.gateway import Gateway
from yologate.network.job import NetworkJob


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """Every name is this computer, so that no test can reach another. Lists the names that were looked up."""
    names, real = [], socket.getaddrinfo

    def getaddrinfo(host, *rest, **options):
        names.append(host)
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


@pytest.fixture
def server(tmp_path):
    with WebServer(repositories=tmp_path) as running:
        yield running


@pytest.fixture
def secure_server(tmp_path):
    """Its certificate is for localhost and index.test, from the authority in roots.pem."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "localhost", "index.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    with WebServer(context, tmp_path) as running:
        yield running


class Client:
    """A gateway, and the ways in which a command reaches it."""

    def __init__(self, job, folder):
        self.folder = folder
        self.gateway = Gateway(job)
        listener = socket.create_server(("127.0.0.1", 0))
        self.port = listener.getsockname()[1]
        self.gateway.listen(listener)

    async def shell(self, command):
        # With no exception for loopback, where the tests' servers are.
        variables = {
            name: value for name, value in self.gateway.environment(self.port).items() if "no_p" not in name.lower()
        }
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **variables},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        return (await process.communicate())[0].decode()

    async def send(self, data, address=None, **options):
        """Everything that comes back for these bytes, sent to the proxy or straight to `address`."""
        ours, theirs = socket.socketpair()
        self.gateway.serve(theirs, address)
        reader, writer = await asyncio.open_connection(sock=ours, **options)
        try:
            writer.write(data)
            if writer.can_write_eof():
                writer.write_eof()
            return await reader.read()
        except ConnectionError:
            return b""
        finally:
            writer.transport.abort()


@pytest.fixture
async def client(workspace, tmp_path):
    made = []

    def make(may_fetch=lambda url: "?" not in url, environment=(), **options):
        variables = {"SSL_CERT_FILE": str(tmp_path / "roots.pem"), **dict(environment)}
        made.append(Client(NetworkJob(environment=variables, may_fetch=may_fetch, **options), workspace.root))
        return made[-1]

    yield make
    for one in made:
        await one.gateway.close()
