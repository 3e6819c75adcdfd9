"""Looking at a socket's next byte without taking it, on any system's event loop."""

import asyncio
import select
import socket

_THREAD_SECONDS = 30


async def peek(connection: socket.socket) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    try:
        loop.add_reader(connection, readable.set)
    except NotImplementedError:
        # Windows. A thread cannot be cancelled, so it gives up in the end, and `recv` then raises.
        await asyncio.to_thread(select.select, [connection], [], [], _THREAD_SECONDS)
    else:
        try:
            await readable.wait()
        finally:
            loop.remove_reader(connection)
    return connection.recv(1, socket.MSG_PEEK)
