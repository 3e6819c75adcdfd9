import subprocess
import sys

import trustme

# The loop is made first, as the runtime's is.
SECURE_ECHO = """
import sys
from yologate.platform.late_tls import import_asyncio_without_tls
import_asyncio_without_tls()
import asyncio

async def echo(reader, writer):
    writer.write(await reader.readline())
    await writer.drain()
    writer.close()

async def main():
    print(sorted(sys.modules.keys() & {"ssl", "_ssl"}))
    ssl = await asyncio.to_thread(__import__, "ssl")
    served = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    served.load_cert_chain(sys.argv[1])
    async with await asyncio.start_server(echo, "127.0.0.1", 0, ssl=served) as server:
        place = server.sockets[0].getsockname()
        reader, writer = await asyncio.open_connection(*place, ssl=ssl.create_default_context(cafile=sys.argv[2]))
        writer.write(b"hello\\n")
        print(await reader.readline(), writer.get_extra_info("ssl_object").version()[:3])
        writer.close()
        try:
            await asyncio.open_connection(*place, ssl=True)
        except ssl.SSLCertVerificationError:
            print("A stranger is refused")
    print([name for name, it in sys.modules.items() if name.startswith("asyncio") and getattr(it, "ssl", 1) is None])

asyncio.run(main())
"""


def test_a_running_loop_speaks_tls_once_ssl_is_imported(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(trusted := tmp_path / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "server.pem")
    told = subprocess.check_output([sys.executable, "-c", SECURE_ECHO, own, trusted], text=True, timeout=60)
    assert told.splitlines() == ["[]", r"b'hello\n' TLS", "A stranger is refused", "[]"]
