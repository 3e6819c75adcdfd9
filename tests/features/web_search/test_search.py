"""The stand-in answers as each provider's documentation or SDK says."""

import json

import pytest

from tests.support.browser import Site, redirect
from tests.support.chat import write
from tests.support.model_server import calls
from tests.support.secret_service import secret_service
from yologate.config.settings_file import save_settings
from yologate.features.web_search.commands import TrySearch, UseSearch
from yologate.features.web_search.settings import SearchProvider, SearchSettings
from yologate.platform.folders import data_folder
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Result
from yologate.protocol.settings import Settings

HIT = {"title": "김치 & tea", "url": "https://example.org/a?b=1"}
PLAIN = json.dumps({"query": "q", "results": [HIT | {"content": "Hot & sour"}, {"url": None}]})
BRAVE = json.dumps({"type": "search", "web": {"results": [HIT | {"description": "<strong>Hot</strong> &amp; sour"}]}})


@pytest.fixture
def site():
    with Site() as server:
        server.pages = {"/search": PLAIN, "/res/v1/web/search": BRAVE}
        yield server


def search(chat, model, query):
    model.script(calls(("search_web", {"query": query})))
    assert chat.say("go") is None
    return chat.of(Result)[-1]


def test_each_provider_is_asked_in_its_own_way_with_its_key_from_the_keyring(chat, model, site, monkeypatch):
    with secret_service(monkeypatch):
        for provider, sent, header in (
            ("searxng", ("GET", "/search?q=a%26b&format=json", b""), ("Authorization", None)),
            ("brave", ("GET", "/res/v1/web/search?q=a%26b&count=10", b""), ("X-Subscription-Token", "the-key")),
            (
                "tavily",
                ("POST", "/search", b'{"query": "a&b", "max_results": 10}'),
                ("Authorization", "Bearer the-key"),
            ),
        ):
            chat.send(UseSearch(SearchProvider(provider, f"{site.url}/"), " the-key\n"))
            assert search(chat, model, "a&b").output == "김치 & tea\nhttps://example.org/a?b=1\nHot & sour"
            assert (site.requests[-1], site.headers[-1].get(header[0])) == (sent, header[1])
    assert not any(b"the-key" in path.read_bytes() for path in data_folder().rglob("*") if path.is_file())


def test_a_query_with_a_secret_does_not_leave(chat, model, site):
    assert "No search provider" in search(chat, model, "tea").output
    save_settings(Settings().including(SearchSettings(SearchProvider("searxng", site.url))))
    write(chat.root, _env="API_TOKEN=s3cr3t-v4lue-12345\n")
    for query in ("what is s3cr3t-v4lue-12345", "s3cr3t%2Dv4lue-12345", b"s3cr3t-v4lue-12345".hex()):
        assert "holds a secret" in search(chat, model, query).output
    assert site.requests == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, b'{"detail": {"error": "the-key is wrong"}}'), "refused the key"),
        ((432, b"{}"), "limit is reached"),
        (redirect("/elsewhere", 307), "not followed"),
        ("<html>", "not a list of search results"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(chat, site, answer, cause):
    site.pages["/search"] = answer
    with pytest.raises(YologateError, match=cause) as error:
        chat.send(TrySearch(SearchProvider("tavily", site.url), "the-key"))
    assert ("the-key" in str(error.value), len(site.requests)) == (False, 1)
