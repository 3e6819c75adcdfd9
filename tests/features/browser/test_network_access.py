"""Where the browser and its pages may go."""

import os
import re
import socket

import psutil
import pytest

from tests.support.browser import as_public_web, browsers, click, fill, redirect, step
from tests.support.chat import effects, write

PUBLIC = "http://www.example.test"


def test_only_web_addresses_are_opened(visit):
    urls = [
        "file:///etc/hostname",
        "chrome://version",
        "javascript:alert(1)",
        "data:text/html,x",
        "view-source:http://a",
    ]
    visit.do(*(step("open", url=url) for url in urls))
    assert all("is not an http or https address" in output for output in visit.outputs)
    assert visit.statuses == ["failed"] * 5


def test_our_own_port_is_refused_by_any_way(visit, site, other, link):
    link.core.services.own_ports.add(other.port)
    site.pages |= {"/on": redirect(other.url), "/": f"<img src={other.url}/a><a href={other.url}>Go</a>"}
    urls = [other.url, f"http://127.1:{other.port}", f"{site.url}/on", site.url]
    try:
        assert visit.do(*(step("open", url=url) for url in urls), click("Go"), saying=urls[1]) is None
    finally:
        link.core.services.own_ports.remove(other.port)
    assert (other.connections, visit.statuses) == (0, ["refused", "failed", "failed", "ok", "ok"])
    assert all("own port" in output for output in visit.outputs)


def test_an_address_is_judged_as_a_fetch_is(visit, site, monkeypatch):
    as_public_web(site, monkeypatch)
    site.pages["/"] = f"<a href='{PUBLIC}/list?page=2'>More</a>"
    ask = visit.do(*(step("open", url=PUBLIC + it) for it in ("/", "/list?page=2", "/list?data=mine")))
    assert ([it.kind for it in effects(ask)], len(site.requests)) == (["fetch"], 2)
    visit.answer(ask, False)


def test_a_public_page_cannot_reach_this_computer(visit, site, other, monkeypatch):
    as_public_web(site, monkeypatch, inside="127.0.0.1")
    named = f"http://inside.example.test:{other.port}"
    site.pages |= {
        "/on": redirect(other.url),
        "/": f"""<img src={other.url}/a><img src={named}/b referrerpolicy=no-referrer><img src=/on>
        <script>new WebSocket('ws://127.0.0.1:{other.port}')</script><a href={other.url}>Go</a>
        <form method=post action={other.url}><button>Post</button></form>""",
    }
    ask = visit.do(step("open", url=PUBLIC), click("Post"), click("Go"))
    assert ([it.kind for it in effects(ask)], other.connections) == (["fetch"], 0)
    visit.answer(ask, False)
    ask = visit.do(step("open", url=f"{PUBLIC}/on"))
    assert (other.connections, any("inside" in path for path in site.paths)) == (0, False)
    visit.answer(ask, True)
    assert other.paths == ["/"]


def test_a_loopback_page_cannot_carry_data_out(visit, site, other, monkeypatch):
    as_public_web(other, monkeypatch)
    site.pages["/"] = f"<img src={PUBLIC}/logo.png><img src={PUBLIC}/?data=mine><a href={PUBLIC}/#mine>Out</a>"
    ask = visit.do(step("open", url=site.url), click("Out"))
    assert (other.paths, effects(ask)[0].kind) == ([f"{PUBLIC}/logo.png"], "fetch")
    visit.answer(ask, False)


def test_the_browser_sends_nothing_of_its_own(visit, site, monkeypatch):
    as_public_web(site, monkeypatch)
    monkeypatch.setenv("https_proxy", site.url)
    site.pages["/"] = "<form><input name=email aria-label=Mail><input type=password><input name=address></form>"
    visit.do(step("open", url=PUBLIC), fill("Mail", "ada@example.test"))
    assert (site.paths, "Not sent" in "".join(visit.outputs)) == ([f"{PUBLIC}/"], False)


def test_a_secret_is_neither_typed_nor_uploaded_unasked(visit, site):
    write(visit.root, _env="API_TOKEN=s3cr3t-v4lue-12345\n", copy_txt="s3cr3t-v4lue-12345")
    for move in (
        fill("A", "s3cr3t-v4lue-12345"),
        *(step("upload", control="A", path=it) for it in (".env", "copy.txt")),
    ):
        ask = visit.do(move)
        assert ask.kinds == ["secret"]
        visit.answer(ask, False)


def test_there_is_no_way_round_the_proxy_and_none_into_the_browser(visit, site, link):
    before = set(link.core.services.own_ports)
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        site.pages["/"] = f"""<body><script>
        const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{listener.getsockname()[1]}'}}]}});
        peer.onicegatheringstatechange = () => peer.iceGatheringState == 'complete' && document.body.append('Gathered');
        // On a computer with no network, it never completes.
        setTimeout(() => document.body.append('Gathered'), 5000);
        peer.createDataChannel('a'); peer.setLocalDescription()</script>"""
        visit.do(step("open", url=site.url), step("read", wait_for="Gathered"))
        assert "Gathered" in visit.outputs[-1]
        with pytest.raises(BlockingIOError):
            listener.recv(1)
    [browser] = browsers()
    assert not [it for it in browser.net_connections() if it.status == psutil.CONN_LISTEN]
    assert ("--no-sandbox" in " ".join(browser.cmdline())) == (os.geteuid() == 0)
    playwrights, ours = re.findall(r"--disable-features=(\S+)", " ".join(browser.cmdline()))
    assert set(playwrights.split(",")) <= set(ours.split(","))
    [port] = link.core.services.own_ports - before
    with socket.create_connection(("127.0.0.1", port)) as stranger:
        stranger.sendall(f"GET {site.url}/stranger HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        assert stranger.recv(12) == b"HTTP/1.1 407"
    assert site.paths == ["/"]
