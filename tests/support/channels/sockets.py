"""The part of a server that pushes events down a WebSocket."""

import asyncio

from aiohttp import WSMsgType, web

from tests.support.channels.server import ChatServer


class SocketServer(ChatServer):
    """A subclass gives `_push` and `_heard`. What is not acknowledged goes again on the next connection."""

    def __init__(self):
        super().__init__()
        # Every frame that a client has sent.
        self.frames = []
        self.refuses_tickets = False
        self._tickets = set()
        self._pushed = {}

    @property
    def socket_url(self):
        return self.url.replace("http:", "ws:") + "/connect"

    def _ticket(self):
        self._tickets.add(ticket := f"secret+ticket/{self._number()}")
        return ticket

    def _refuse_socket(self):
        return web.Response(status=401)

    async def _socket(self, request):
        if request.query.get("ticket") not in self._tickets or self.refuses_tickets:
            return self._refuse_socket()
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False, max_msg_size=0)
        await socket.prepare(request)
        self.connections += 1
        self._joined(socket, request)
        try:
            for delivery in list(self._waiting):
                await self._offer(delivery)
            async for message in socket:
                if socket in self._silenced:
                    continue
                if message.type is WSMsgType.PING:
                    await socket.pong(message.data)
                elif message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    self.frames.append(message.data)
                    await self._heard(socket, message.data)
                    self._notify()
        except ConnectionError:
            pass
        finally:
            self._left(socket)
        return socket

    async def _offer(self, delivery):
        if sockets := self._live():
            self._pushed[id := f"push{self._number()}"] = delivery
            await self._push(sockets[-1], id, delivery)

    async def _answered(self, id, succeeded, notice):
        """The platforms wait 15 seconds or more before they send an event again. Here it is at once."""
        if not (delivery := self._pushed.pop(id, None)):
            return
        if succeeded and self._acknowledge(delivery):
            delivery.notice = notice
        else:
            await asyncio.sleep(0.01)
            await self._offer(delivery)

    def send_raw(self, data):
        socket = self._on_loop(self._live)[-1]
        self.run(socket.send_bytes(data) if isinstance(data, bytes) else socket.send_str(data))
