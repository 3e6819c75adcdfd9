"""The gateway signs in to the user's package registries, at their exact origins, so no command sees how."""

import time

import pytest

from tests.faults.commands import answered, quiet
from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import shell, write, write_file
from tests.support.web_server import WebServer

TOKEN = "made-up-token-90c3b7a1"


def settings(site, token=TOKEN):
    return f"registry=http://127.0.0.1:{site.port}/\n//127.0.0.1:{site.port}/:_authToken={token}\n"


def sign_ins(site):
    return [headers.get("Authorization") for headers in site.headers]


@pytest.fixture
def registry(site, home, monkeypatch):
    """Name it before the conversation."""
    monkeypatch.setenv("NPM_TOKEN", TOKEN)
    write(home, _npmrc=settings(site))
    time.sleep(0.02)
    return site


@on_walled_backends
def test_a_fetch_is_signed_in_but_not_past_a_redirect(registry, do):
    with WebServer() as other:
        url = f"http://127.0.0.1:{registry.port}/to/http://127.0.0.1:{other.port}/"
        quiet(do(shell(f"curl -sL {url}; cat ~/.npmrc >/dev/null; ! grep -q {TOKEN[:12]} ~/.npmrc")))
        assert (sign_ins(registry), sign_ins(other)) == ([f"Bearer {TOKEN}"], [None])


@on_backend("snapshot")
def test_sending_there_asks_and_offers_no_permission(registry, do, chat):
    write(chat.root, **{"release.sh": f"curl -s -X PUT http://127.0.0.1:{registry.port}/a"})
    ask = do(shell("make -f /dev/null -E 'all: ; @sh release.sh'"))
    assert (ask.kinds, ask.offers, registry.requests) == (["publish"], [], [])
    answered(chat, ask)
    assert sign_ins(registry) == [f"Bearer {TOKEN}"]


@on_backend("snapshot")
def test_a_registry_that_the_assistant_names_gets_nothing_without_a_yes(registry, do, chat):
    with WebServer() as other:
        quiet(do(write_file(".npmrc", settings(other, "${NPM_TOKEN}"))))
        ask = do(fetch := shell(f"curl -s http://127.0.0.1:{other.port}/"))
        assert not other.requests
        answered(chat, ask)
        quiet(do(fetch))
        assert sign_ins(other) == [f"Bearer {TOKEN}"] * 2


@on_backend("snapshot")
def test_an_audit_asks_only_where_it_is_what_the_command_is_for(site, do, chat):
    write(chat.root, **{"tool.sh": f"curl -s -X POST http://127.0.0.1:{site.port}/-/npm/v1/security/advisories/bulk"})
    assert "not sent" in quiet(do(shell("make -f /dev/null -E 'install: ; @sh tool.sh'")))
    answered(chat, do(shell("make -f /dev/null -E 'audit: ; @sh tool.sh'")))
    assert len(site.requests) == 1
