"""Stands between a harness and the endpoint: records each request, sets its temperature, and adds the key."""

import contextlib
import json
import time
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from tests.bench.tasks.wire import decode_reply

MODEL_PATHS = ("/chat/completions", "/responses")


class Proxy:
    def __init__(self, options, socket_path, key, transcript, stop):
        self.options, self.socket_path, self.key, self.transcript = options, socket_path, key, transcript
        self.endpoint = urlsplit(options.base_url)
        # Called with the reason when the harness asks for one step too many.
        self.stop = stop

    @contextlib.asynccontextmanager
    async def serving(self):
        """Gives the base URL for the harness."""
        # A harness that hangs up must free the model too.
        runner = web.ServerRunner(web.Server(self._forward, handler_cancellation=True), shutdown_timeout=1)
        connector = aiohttp.UnixConnector(str(self.socket_path), force_close=True)
        async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as self.session:
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", 0).start()
                yield f"http://127.0.0.1:{runner.addresses[0][1]}{self.endpoint.path}"
            finally:
                await runner.cleanup()

    async def _forward(self, request):
        data = await request.content.read()
        if request.method != "POST" or not request.path.endswith(MODEL_PATHS):
            return await self._relay(request, data, bytearray())
        if self.transcript.steps >= self.options.steps:
            self.stop(f"it needed more than {self.options.steps} steps")
            return web.json_response({"error": {"message": "Too many steps."}}, status=400)
        body = {"temperature": self.options.temperature} | json.loads(data)
        self.transcript.request(body)
        began, received = time.monotonic(), bytearray()
        try:
            return await self._relay(request, json.dumps(body).encode(), received)
        finally:
            self.transcript.reply(decode_reply(received.decode(errors="replace")), time.monotonic() - began)

    async def _relay(self, request, data, received):
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.key}"} if self.key else {})
        # The bridge adds TLS.
        url = f"http://{self.endpoint.netloc}{request.raw_path}"
        response = web.StreamResponse()
        try:
            async with self.session.request(
                request.method, url, data=data or None, headers=headers, allow_redirects=False
            ) as answer:
                response.set_status(answer.status)
                response.content_type = answer.content_type
                await response.prepare(request)
                async for piece in answer.content.iter_any():
                    received += piece
                    await response.write(piece)
        except (aiohttp.ClientError, ConnectionError) as error:
            if not response.prepared:
                received += f"The endpoint did not answer: {error}".encode()
                return web.json_response({"error": {"message": received.decode()}}, status=502)
        return response
