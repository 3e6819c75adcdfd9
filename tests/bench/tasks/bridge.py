"""Stays outside the network namespace, and joins each connection to a Unix socket to the one endpoint."""

import asyncio
import contextlib
import socket
import subprocess
import sys
from urllib.parse import urlsplit


@contextlib.contextmanager
def bridge(path, url):
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        command = [sys.executable, "-P", __file__, str(listener.fileno()), url]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], start_new_session=True)
    # It ends when its input closes.
    with process:
        yield


async def _copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def _serve(listener, url):
    secure = url.scheme == "https"

    async def join(reader, writer):
        try:
            far = await asyncio.open_connection(url.hostname, url.port or (443 if secure else 80), ssl=secure or None)
        except OSError as error:
            print(f"Cannot reach {url.netloc}: {error}", file=sys.stderr)
            writer.close()
        else:
            await asyncio.gather(_copy(reader, far[1]), _copy(far[0], writer))

    await asyncio.start_unix_server(join, sock=listener)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1])), urlsplit(sys.argv[2])))
