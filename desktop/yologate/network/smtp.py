"""Stands in for a mail server (RFC 5321) until it has a whole message, so that the user can read what would be sent.

Only after a yes is the real server told the same things, in the same order.
"""

import email
import email.policy
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from yologate.network.destination import Destination
from yologate.network.permissions import NetworkPermissions, StoppedError, bound_to
from yologate.network.streams import Stream
from yologate.network.upstream import Upstream
from yologate.protocol.effects import Access, Effect
from yologate.text.translation import tr

MAIL_PORTS = frozenset({25, 465, 587, 1025, 2525})
# The one on which TLS comes first.
SECURE_MAIL_PORT = 465
MAX_MESSAGE_BYTES = 50_000_000
MAX_COMMANDS = 1000
_GREETING = b"EHLO localhost\r\n"
_END = b".\r\n"
# How many lines each way of signing in takes after the command, when that holds no first answer.
_SIGN_IN_LINES = {b"PLAIN": 1, b"LOGIN": 2, b"XOAUTH2": 1}
_PROMPTS = (b"334 UGFzc3dvcmQ6", b"334 VXNlcm5hbWU6")


async def _line(stream: Stream) -> bytes:
    """Always ends in CRLF and has no other, so that no server can find a message's end where we saw none."""
    try:
        line = await stream.reader.readline()
    except ValueError as error:
        raise ConnectionAbortedError from error
    if not line:
        raise ConnectionResetError
    return line.replace(b"\r", b"").removesuffix(b"\n") + b"\r\n"


def _address(command: bytes) -> str:
    return command.partition(b":")[2].strip().partition(b">")[0].lstrip(b"<").decode(errors="replace")


def message_effect(server: Destination, envelope: list[bytes], content: bytes) -> Effect:
    recipients = ", ".join(map(_address, envelope[1:]))
    message = email.message_from_bytes(content, policy=email.policy.default)
    fields = [(tr("From"), _address(envelope[0])), (tr("Server"), str(server))]
    try:
        body = message.get_body(("plain", "html"))
        # With no headers, the start of the text may have been taken for some.
        text = body.get_content() if body and message["subject"] else content.decode(errors="replace")
        fields += [(tr("Subject"), str(message["subject"]))] if message["subject"] else []
        fields += [(tr("Attachment"), part.get_filename("")) for part in message.iter_attachments()]
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    # Not the whole message, whose date and boundaries differ each time.
    parts = [payload for part in message.walk() if isinstance(payload := part.get_payload(decode=True), bytes)]
    shown = ascii([value for _, value in fields]).encode()
    opens = Access(requests=(bound_to(f"MAIL {server} to {recipients}", shown, *parts),))
    text = text.replace("\r\n", "\n")
    return Effect("message", recipients, tr("It sends an e-mail."), text=text, fields=tuple(fields), opens=opens)


@dataclass(eq=False)
class SmtpSession:
    client: Stream
    server: Destination
    permissions: NetworkPermissions
    upstream: Upstream
    connect: Callable[[], Awaitable[Stream]]
    context: Callable[[], Awaitable[ssl.SSLContext]]
    _upgraded: bool = False
    _sign_in: list[bytes] = field(default_factory=list)
    # MAIL, then each RCPT.
    _envelope: list[bytes] = field(default_factory=list)

    async def _reply(self, reply: bytes) -> None:
        await self.client.write(reply + b"\r\n")

    async def serve(self) -> None:
        await self._reply(b"220 yologate ESMTP")
        while (command := await _line(self.client))[:4].upper() != b"QUIT":
            if reply := await self._handle(command):
                await self._reply(reply)
        await self._reply(b"221 Bye")

    async def _handle(self, command: bytes) -> bytes:
        verb, *words = command.upper().split() or [b""]
        is_plain = not self._upgraded and self.server.port != SECURE_MAIL_PORT
        if verb == b"EHLO":
            upgrade = b"250-STARTTLS\r\n" if is_plain else b""
            return b"250-yologate\r\n" + upgrade + b"250-8BITMIME\r\n250 AUTH PLAIN LOGIN XOAUTH2"
        if verb == b"STARTTLS" and is_plain:
            await self.client.start_tls_as_server(await self.context(), b"220 Ready\r\n")
            self._upgraded = True
            return b""
        if verb == b"AUTH" and words and words[0] in _SIGN_IN_LINES:
            self._sign_in = [command]
            for step in reversed(range(_SIGN_IN_LINES[words[0]] - len(words[1:2]))):
                await self._reply(_PROMPTS[step] if words[0] == b"LOGIN" else b"334 ")
                self._sign_in.append(answer := await _line(self.client))
                # A server that wanted no such line would take it for a command.
                if b" " in answer:
                    raise ConnectionAbortedError
            return b"235 Noted"
        if verb == b"DATA" and self._envelope[1:]:
            return await self._take_message()
        if verb in (b"MAIL", b"RSET"):
            self._envelope = [command] if verb == b"MAIL" else []
        elif verb == b"RCPT" and 0 < len(self._envelope) < MAX_COMMANDS:
            self._envelope.append(command)
        elif verb not in (b"HELO", b"NOOP"):
            return b"503 Not here"
        return b"250 OK"

    async def _take_message(self) -> bytes:
        await self._reply(b"354 Go on")
        content = bytearray()
        while (line := await _line(self.client)) != _END:
            if len(content) > MAX_MESSAGE_BYTES:
                await self._reply(b"552 Too large")
                raise ConnectionAbortedError
            content += line
        envelope, self._envelope = self._envelope, []
        effect = message_effect(self.server, envelope, (b"\n" + content).replace(b"\n.", b"\n")[1:])
        try:
            await self.permissions.require_once(effect)
            return await self._deliver([*self._sign_in, *envelope, b"DATA\r\n", bytes(content) + _END])
        except (StoppedError, OSError) as error:
            return b"554 " + " ".join(str(error).split()).encode(errors="replace")

    async def _deliver(self, commands: list[bytes]) -> bytes:
        """The server's last reply, or its first refusal."""
        server = await self.connect()
        upgrade = [b"STARTTLS\r\n", _GREETING] if self._upgraded else []
        for command in [b"", _GREETING, *upgrade, *commands]:
            await server.write(command)
            while (reply := await _line(server))[3:4] == b"-":
                pass
            # Another reply to DATA than 354 would make commands of the message's lines.
            if not reply.startswith(b"354" if command == b"DATA\r\n" else (b"2", b"3")):
                reply = b"554 " + reply
                break
            if upgrade and command is upgrade[0]:
                await self.upstream.secure(server, self.server.host)
        server.abort()
        return reply.rstrip()
