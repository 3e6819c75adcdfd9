import asyncio
import contextlib
import smtplib
import socket
import ssl
from email.message import EmailMessage

import pytest


@pytest.fixture
async def mail_server(secure_server, monkeypatch):
    """Lists each line that it is sent."""
    lines = []

    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            writer.write(b"220 ready\r\n")
            while line := await reader.readline():
                lines.append(line)
                if line == b"DATA\r\n":
                    writer.write(b"354 go on\r\n")
                    lines.append(await reader.readuntil(b"\r\n.\r\n"))
                writer.write(b"550 no such user\r\n" if b"nobody@" in line else b"250-one\r\n250 two\r\n")
                if line == b"STARTTLS\r\n":
                    await writer.start_tls(secure_server.context)

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        address = server.sockets[0].getsockname()
        monkeypatch.setattr("yologate.network.command_judge.MAIL_PORTS", {address[1]})
        yield address, lines


async def send(client, address, secure=False, to="ann@example.test", attached=b"\0"):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"], message["Bcc"] = (
        "Héllo",
        "me@example.test",
        to,
        "bo@example.test",
    )
    message.set_content("See you\n.\nat nine")
    message.add_attachment(attached, "application", "pdf", filename="plan.pdf")
    ours, theirs = socket.socketpair()
    client.gateway.serve(theirs, address)

    class Diverted(smtplib.SMTP):
        def _get_socket(self, *_):
            return ours

    def talk():
        with Diverted(*address, local_hostname="localhost") as session:
            if secure:
                session.starttls(context=ssl.create_default_context(cafile=client.gateway.certificates))
            session.login("me", "password")
            session.send_message(message)

    await asyncio.to_thread(talk)


@pytest.mark.parametrize("secure", [False, True])
async def test_mail_is_shown_and_sent_once_after_a_yes(client, mail_server, secure):
    (address, lines), first = mail_server, client()
    with pytest.raises(smtplib.SMTPDataError, match="Yologate stopped this"):
        await send(first, address, secure)
    [effect] = first.gateway.blocked
    assert (effect.kind, effect.target) == ("message", "ann@example.test, bo@example.test")
    assert effect.text == "See you\n.\nat nine\n"
    assert {("Subject", "Héllo"), ("Attachment", "plan.pdf")} <= set(effect.fields)
    assert (lines, first.gateway.reached_out) == ([], False)

    second = client(allowed=effect.opens)
    with pytest.raises(smtplib.SMTPDataError):
        await send(second, address, secure, attached=b"other")
    await send(second, address, secure)
    with pytest.raises(smtplib.SMTPDataError):
        await send(second, address, secure)
    verbs = b"EHLO " + b"STAR EHLO " * secure + b"AUTH MAIL RCPT RCPT DATA"
    assert [line[:4].upper() for line in lines[:-1]] == verbs.split()
    assert b"See you\r\n..\r\nat nine" in lines[-1]
    assert second.gateway.reached_out


async def test_the_servers_refusal_reaches_the_command(client, mail_server):
    async def yes(_):
        return True

    with pytest.raises(smtplib.SMTPDataError, match="no such user"):
        await send(client(ask=yes), mail_server[0], to="nobody@example.test")
    assert b"DATA\r\n" not in mail_server[1]
