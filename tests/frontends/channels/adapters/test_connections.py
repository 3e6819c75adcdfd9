"""Staying connected, and keeping secrets, whatever the network does."""

import asyncio
import logging
import traceback

import pytest
from aiohttp import web
from msgspec.structs import replace

from tests.support.channels.bot import Bot
from tests.support.channels.server import ChatServer
from yologate.frontends.channels.adapter import ChannelError, CredentialsError, TemporaryError
from yologate.frontends.channels.feishu import adapter as feishu
from yologate.frontends.channels.telegram import adapter as telegram
from yologate.frontends.channels.transport import base_adapter, http
from yologate.frontends.channels.transport.access_token import AccessToken


class Gateway(ChatServer):
    """Gives one answer to everything, as a proxy or a hotel's network does."""

    def __init__(self, **answer):
        super().__init__()
        self.answer = answer
        self.asked = []

    def routes(self):
        return []

    @web.middleware
    async def _every_request(self, request, handler):
        self.asked.append((request.method, request.raw_path))
        return web.Response(**self.answer)


@pytest.mark.parametrize("mishap", ["drop", "ask_to_reconnect"])
def test_one_drop_is_mended_without_an_alarm_or_a_loss(server, bot, mishap):
    getattr(server, mishap)()
    server.wait_acknowledged(server.say("meanwhile"))
    assert bot.next_event().typed == "meanwhile"
    assert set(bot.states.queue) <= {"connected"}


def test_an_outage_is_reported_and_ends_by_itself(server, bot):
    server.set_offline(True)
    error = bot.next_state()
    assert isinstance(error, TemporaryError) and "HTTP 502" in str(error)
    server.say("meanwhile")
    server.set_offline(False)
    assert bot.next_event().typed == "meanwhile"
    assert list(bot.states.queue)[-1] == "connected"


def test_a_silent_connection_is_given_up(server, idle_bot, monkeypatch):
    monkeypatch.setattr(http, "HEARTBEAT_SECONDS", 0.2)
    monkeypatch.setattr(telegram, "POLL_SECONDS", 1)
    monkeypatch.setattr(telegram, "POLL_GRACE_SECONDS", 0.3)
    idle_bot.listen()
    server.wait_connected()
    server.go_silent()
    server.say("anyone?")
    assert idle_bot.next_event().typed == "anyone?"
    assert server.connections > 1


@pytest.mark.parametrize("name", ["feishu"])
def test_a_socket_that_answers_only_the_heartbeat_is_given_up(server, idle_bot, monkeypatch):
    monkeypatch.setattr(http, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(feishu, "PONG_GRACE_SECONDS", -1.6)
    server.ping_interval, server.answers_pings = 1, False
    idle_bot.listen()
    assert server.wait_until(lambda: server.connections > 1)


def test_what_could_not_be_stored_is_not_acknowledged(server, bot):
    bot.failures_to_store = 1
    server.wait_acknowledged(server.say("keep this"))
    assert bot.next_event().typed == "keep this"


def test_a_lost_acknowledgement_brings_the_same_message_again(server, bot):
    server.lose_next_ack()
    server.wait_acknowledged(server.say("once"))
    assert bot.next_event() == bot.next_event()


def test_what_cannot_be_read_is_acknowledged_and_blocks_nothing(server, bot):
    odd = [
        server.deliver(payload) for payload in ({}, {"message": 7, "header": [], "msgId": {}}, {"poll": {"id": "1"}})
    ]
    server.say("after")
    assert bot.next_event().typed == "after"
    assert server.wait_until(lambda: all(delivery.acknowledged for delivery in odd))


def test_revoked_credentials_end_the_listening(server, bot):
    server.revoke()
    assert isinstance(bot.next_state(), CredentialsError)
    with pytest.raises(CredentialsError, match="did not accept the credentials"):
        bot.check()


def test_pasted_credentials_may_have_spaces_around_them(name, server):
    given = server.account
    account = replace(given, secret=f" {given.secret}\n", app_id=f"{given.app_id} ", base_url=f"{given.base_url}/")
    with Bot(name, account) as bot:
        assert bot.check()
        assert bot.adapter.account in (given.app_id, "7000001")


@pytest.mark.parametrize("address", ["ftp://127.0.0.1", "http://127.0.0.2:1", "127.0.0.1:1", "https://", "http://[x"])
def test_secrets_go_only_over_https(name, server, address):
    with Bot(name, replace(server.account, base_url=address)) as bot, pytest.raises(CredentialsError, match="https"):
        bot.check()


@pytest.mark.parametrize("status", [200, 302, 401, 403, 404, 503])
def test_somebody_elses_answer_is_a_passing_failure(name, server, status):
    with (
        Gateway(status=status, text="<html>Sign in</html>", headers={"Location": "/portal"}) as gateway,
        Bot(name, replace(server.account, base_url=gateway.url)) as bot,
        pytest.raises(TemporaryError, match=f"HTTP {status}"),
    ):
        bot.check()
    assert len(gateway.asked) == 1


def test_an_endless_answer_is_cut_off(name, server, monkeypatch):
    monkeypatch.setattr(http, "MAX_ANSWER_BYTES", 10)
    with Bot(name, server.account) as bot, pytest.raises(TemporaryError):
        bot.check()


def test_the_proxy_of_the_environment_is_used_and_learns_no_secret(name, server, monkeypatch):
    with Gateway(status=407) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//me:proxy-password@"))
        with (
            Bot(name, replace(server.account, base_url="https://chat.invalid")) as bot,
            pytest.raises(TemporaryError, match="HTTP 407") as caught,
        ):
            bot.check()
        with Bot(name, server.account) as bot:
            assert bot.check()
    assert proxy.asked == [("CONNECT", "chat.invalid:443")]
    assert "proxy-password" not in "".join(traceback.format_exception(caught.value))


def test_no_secret_reaches_an_error_or_the_log(name, server, bot, caplog):
    caplog.set_level(logging.DEBUG)
    errors = []

    def fails(call, *arguments):
        with pytest.raises(ChannelError) as caught:
            call(*arguments)
        errors.append(caught.value)

    server.say("hello")
    bot.next_event()
    server.fail_next("lost_reply")
    fails(bot.send_text, server.chat_id(), "text", "k")
    echo = f'{{"ok": false, "code": 9, "msg": "{server.account.secret}"}}'
    for field in ("msg", "message", "description"):
        with (
            Gateway(status=400, text=echo.replace("msg", field)) as gateway,
            Bot(name, replace(server.account, base_url=gateway.url)) as other,
        ):
            fails(other.check)
    if name != "telegram":
        server.refuses_tokens = server.refuses_tickets = True
        fails(bot.send_file, server.chat_id(), "a.pdf", b"%PDF", "k")
        server.drop()
        errors.append(bot.next_state())
    told = caplog.text + repr(server.account) + "".join("".join(traceback.format_exception(error)) for error in errors)
    assert [mark for mark in ("Secret-0", "Secret_0", "t-access1", "ticket%2F", "secretsession") if mark in told] == []


@pytest.fixture
def pauses(monkeypatch):
    """The waits that an adapter asks for, which then take no time."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(base_adapter, "asyncio", type("Quick", (), {"sleep": sleep, "Event": asyncio.Event}))
    return asked


def test_attempts_to_connect_slow_down_to_one_a_minute(server, idle_bot, pauses, monkeypatch):
    monkeypatch.setattr(base_adapter, "FIRST_RETRY_SECONDS", 1)
    monkeypatch.setattr(base_adapter, "LAST_RETRY_SECONDS", 60)
    server.set_offline(True)
    idle_bot.listen()
    server.wait_until(lambda: len(pauses) >= 9)
    assert all(most / 2 <= pause <= most for pause, most in zip(pauses, [1, 2, 4, 8, 16, 32, 60, 60, 60], strict=False))


def test_a_run_of_messages_is_paced_and_holds_up_no_other_chat(server, idle_bot, pauses, monkeypatch):
    monkeypatch.setattr(base_adapter, "BURST", 3)
    monkeypatch.setattr(base_adapter, "time", type("Still", (), {"monotonic": lambda: 100.0}))
    for number in range(5):
        idle_bot.send_text(server.chat_id(), "text", f"k{number}")
    idle_bot.send_text(server.chat_id(group="team"), "text", "other")
    assert pauses[:3] == [0, 0, 0] and 0 < pauses[3] < pauses[4] and pauses[5] == 0


@pytest.mark.parametrize(("seconds", "fetches"), [(7200, 1), (200, 3)])
async def test_a_token_is_fetched_once_for_all_and_renewed_before_its_end(seconds, fetches):
    fetched = []

    async def fetch():
        await asyncio.sleep(0)
        fetched.append(f"token{len(fetched)}")
        return fetched[-1], seconds

    token = AccessToken(fetch)
    await asyncio.gather(*(token.use(lambda value: asyncio.sleep(0)) for _ in range(3)))
    assert len(fetched) == fetches
