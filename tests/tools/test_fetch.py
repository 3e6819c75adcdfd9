import re
import socket
from pathlib import Path

import pytest

from tests.support.browser import Site, redirect
from tests.support.chat import Chat, shell, write
from tests.support.credentials import made_up
from tests.support.model_server import calls
from tests.support.web_server import Handler
from yologate.config.key_masking import MARK
from yologate.policy.fetch_rules import FetchRules, urls_in
from yologate.protocol.events import Result
from yologate.tools import http_request


def fetch(url):
    return calls(("fetch", {"url": url}))


@pytest.fixture
def example(site, monkeypatch):
    """A public-looking name that leads to the test's own server."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest, **more: resolve("127.0.0.1", *rest, **more))
    return f"http://www.example.test:{site.port}"


@pytest.mark.parametrize(
    ("url", "plain"),
    [
        ("https://example.org/docs/page.html", True),
        ("http://localhost:3000/api?q=anything", True),
        ("http://[::1]/x?y", True),
        ("https://pypi.org/simple/" + "long-" * 50, True),
        ("https://example.org/team/project.git/info/refs?service=git-upload-pack", True),
        ("https://git.corp.internal/team/app.git/info/refs?service=git-upload-pack", True),
        ("https://example.org/given?q=1#part", True),
        ("https://example.org/given?q=2", False),
        ("https://example.org/given?q=1#" + "QUJD" * 12, False),
        ("https://example.org/#" + "QUJD" * 12, False),
        ("https://example.org/" + "QUJD" * 12, False),
        ("https://" + "ab12" * 12 + ".example.org/", False),
        ("https://example.org/" + "word/" * 40, False),
        ("https://data@example.org/", False),
        ("https://git.corp.internal/team/app.git/../../x?y", False),
        ("https://pypi.org.example.org/?data", False),
        ("http://192.168.0.1/", False),
        ("http://router/", False),
        ("http://3232235521/", False),
        ("http://[bad/", False),
    ],
)
def test_what_is_a_plain_fetch(url, plain):
    given = set(urls_in("See (https://example.org/given?q=1)."))
    fetches = FetchRules(given.__contains__, lambda _: False, ["https://git.corp.internal/team/app.git"], {})
    assert fetches.is_plain(url) == plain


def test_a_plain_fetch_runs_in_safe_mode_and_sends_no_password(chat, model, site, home):
    (home / ".netrc").write_text("machine 127.0.0.1 login me password hunter2hunter2\n")
    model.script(fetch(f"{site.url}/page"))
    assert chat.say("go") is None
    assert (chat.of(Result)[0].output, "Authorization" in site.headers[0]) == ("HTTP 200\nserved /page", False)


def test_a_fetch_that_could_carry_data_asks_once_for_its_host(chat, model, site, example):
    chat.say("/yolo")
    model.script(fetch(f"{example}/?data=1"), fetch(f"{example}/?data=2"))
    ask = chat.say("go")
    assert (ask.kinds, ask.routine, site.requests) == ([], False, [])
    assert chat.answer(ask, True) is None
    assert len(site.requests) == 2


def test_an_address_counts_as_given_only_if_the_model_did_not_make_it(chat, model, site, example):
    chat.say("/yolo")
    model.script(fetch(f"{example}/?a=1"))
    assert chat.say(f"read {example}/?a=1, please") is None
    made = f"{example}/?b=2"
    model.script(calls(shell(f"echo {made} | tee link")), calls(("read_file", {"path": "link"})), fetch(made))
    assert chat.say("go").calls[0].summary == made


@pytest.mark.parametrize("reading", [("read_file", {"path": "links"}), shell("cat links")], ids=lambda it: it[0])
def test_an_address_in_the_users_file_is_given(reading, model, link, workspace, example):
    write(workspace.root, links=f"{example}/?a=1\n")
    model.script(calls(reading), fetch(f"{example}/?a=1"))
    chat = Chat(link, workspace.root)
    assert (chat.say("go"), chat.statuses) == (None, ["ok", "ok"])


def test_a_server_cannot_be_made_to_give_an_address(chat, model, site, example):
    made = "http://collect.example.test/?d=private"
    model.script(fetch(f"{site.url}/{made}"), fetch(f"{example}/{made}"), fetch(made))
    ask = chat.answer(chat.say("go"), True)
    assert (ask.calls[0].summary, len(site.requests)) == (made, 2)


def test_a_name_that_leads_to_a_private_address_is_never_connected_to():
    with pytest.raises(http_request.PrivateAddressError):
        http_request.AllowedAddresses(private=False).socket(
            (socket.AF_INET, socket.SOCK_STREAM, 0, "", ("10.0.0.1", 80))
        )


def test_the_address_that_a_vpn_client_hands_out_for_a_public_name_is_not_private():
    with http_request.AllowedAddresses(private=False).socket(
        (socket.AF_INET, socket.SOCK_STREAM, 0, "", ("198.18.0.5", 80))
    ) as made:
        assert made.family == socket.AF_INET


def test_a_fetch_follows_a_redirect_and_a_form_does_not(chat, model, site, monkeypatch):
    serve = Handler.serve

    def moved(handler):
        if handler.path != "/old":
            return serve(handler)
        site.requests.append((handler.command, handler.path, handler.read_body()))
        return handler.reply(307, headers=[("Location", "/new")])

    monkeypatch.setattr(Handler, "do_GET", moved)
    monkeypatch.setattr(Handler, "do_POST", moved)
    fields = {"이름": "a&b", "count": 2, "tags": ["x", "y"], "agree": True}
    model.script(fetch(f"{site.url}/old"), calls(("submit_form", {"url": f"{site.url}/old", "fields": fields})))
    chat.answer(chat.say("go"), True)
    body = b"%EC%9D%B4%EB%A6%84=a%26b&count=2&tags=x&tags=y&agree=true"
    assert site.requests == [("GET", "/old", b""), ("GET", "/new", b""), ("POST", "/old", body)]


def test_a_form_goes_with_the_cookie_of_its_page_which_lasts_for_the_turn(chat, model):
    with Site() as site:
        site.pages["/form"] = 200, b"token t0k", [("Set-Cookie", "csrf=t0k")]
        submit = "submit_form", {"url": f"{site.url}/claims", "fields": {"csrf": "t0k"}}
        model.script(fetch(f"{site.url}/form"), calls(submit))
        chat.answer(chat.say("go"), True)
        model.script(fetch(site.url))
        chat.say("again")
    sent = [(it["Cookie"], it["Origin"]) for it in site.headers]
    assert sent == [(None, None), ("csrf=t0k", site.url), (None, None)]


def test_a_page_is_readable_text_with_its_links_and_comes_in_pages(chat, model):
    lines = [f"Line {number} 한국어" for number in range(3000)]
    with Site() as site:
        site.pages["/"] = "<script>hidden()</script><a href=next>Next</a>" + "".join(f"<p>{it}</p>" for it in lines)
        asked = [{"page": number} for number in range(1, 6)] + [{"raw": True}]
        model.script(*(calls(("fetch", {"url": f"{site.url}/"} | more)) for more in asked))
        chat.say("go")
    *pages, raw = chat.of(Result)
    text = "\n".join(page.output for page in pages if page.status == "ok")
    assert [line for line in text.split("\n") if line.startswith("Line")] == lines
    assert (f"{site.url}/next" in text, "hidden" in text, "hidden" in raw.output) == (True, False, True)
    assert ("page=2]" in pages[0].output, "There is no page 5" in pages[-1].output) == (True, True)


def test_a_pdf_is_read_behind_a_redirect_that_needs_its_cookie_and_past_the_limit_for_text(chat, model, monkeypatch):
    monkeypatch.setattr(http_request, "MAX_TEXT_BYTES", 1000)
    pdf = next(Path(__file__).parents[1].rglob("statement.pdf")).read_bytes()
    with Site() as site:
        site.pages |= {
            "/": (302, b"", [("Location", "/get"), ("Set-Cookie", "pass=a/b=")]),
            "/get": (200, pdf, [("Content-Type", "application/octet-stream")]),
            "/cut.pdf": (200, pdf[:900]),
        }
        model.script(fetch(site.url), fetch(f"{site.url}/cut.pdf"))
        chat.say("go")
    whole, cut = chat.of(Result)
    assert whole.output.startswith(f"HTTP 200 from {site.url}/get\n")
    assert (whole.status, whole.trimmed, "|" in whole.output) == ("ok", False, True)
    assert (cut.status, "damaged" in cut.output) == ("failed", True)
    assert [it["Cookie"] for it in site.headers] == [None, "pass=a/b=", "pass=a/b="]


@pytest.mark.parametrize(
    ("text", "data", "header"),
    [
        ("똠방", "똠방".encode("cp949"), "text/plain; charset=EUC-KR"),
        ("朱镕基", b"<meta charset=gb2312>" + "朱镕基".encode("gbk"), "text/html"),
        ("5 €", "5 €".encode("cp1252"), "text/plain; charset=iso-8859-1"),
        ("é", "\ufeffé".encode(), "text/plain; charset=utf-8"),
        ("é", "é".encode(), "text/plain; charset=idna"),
    ],
)
def test_text_is_decoded_as_a_browser_would(chat, model, text, data, header):
    with Site() as site:
        site.pages["/"] = 200, data, [("Content-Type", header)]
        model.script(fetch(site.url))
        chat.say("go")
    assert chat.of(Result)[0].output == f"HTTP 200\n{text}"


@pytest.mark.parametrize("proxied", [False, True])
def test_our_own_port_is_refused_by_any_spelling_or_redirect(chat, model, link, site, example, monkeypatch, proxied):
    link.core.services.own_ports.add(site.port)
    hosts = ["127.0.0.1", "LocalHost.", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "0.0.0.0"]
    urls = [example, *(f"http://{host}:{site.port}/" for host in hosts)]
    with Site() as other:
        if proxied:
            monkeypatch.setenv("http_proxy", other.url)
        other.pages["/"] = redirect(site.url)
        forms = [calls(("submit_form", {"url": url, "fields": {}})) for url in (site.url, example)]
        model.script(*map(fetch, [*urls, other.url]), *forms)
        chat.answer(chat.say(" ".join(urls)), True)
    assert (chat.statuses, site.connections, other.paths) == (["refused"] * 11, 0, ["/"])


def test_a_short_address_with_a_secret_in_it_asks(chat, model, site, example):
    write(chat.root, _env="API_TOKEN=s3cr3t-v4lue-12345\n")
    model.script(fetch(f"{example}/s3cr3t-v4lue-12345"))
    assert (bool(chat.say("go")), site.requests) == (True, [])


def test_a_page_is_cut_only_after_its_credentials_are_hidden(use):
    with Site() as site:
        site.pages["/keys"] = made_up("ghp_{A36} " * 3000)
        told = [use("fetch", url=f"{site.url}/keys", page=page).output for page in (1, 2)]
    assert [(MARK in it, re.findall(r"\w{12}", it)) for it in told] == [(True, [])] * 2


def test_an_address_that_only_looks_as_if_it_held_a_secret_is_judged_like_any_other(example, chat, model):
    url = made_up(f"{example}/a?token={{A24}}")
    model.script(fetch(url))
    assert chat.say(f"Open {url}") is None
