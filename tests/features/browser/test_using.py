"""Reading, downloads, and the life of the browser."""

import json
import os

import pytest

from tests.support.browser import Visit, browsers, click, fill, opening, step
from tests.support.chat import prose, write
from tests.support.desktop import Desktop
from tests.support.programs import until
from yologate.config.settings_file import save_settings
from yologate.features.browser import lifecycle
from yologate.features.browser.commands import BrowserSignIn, BrowserSignOut, GetBrowser
from yologate.features.browser.executable import find_browser
from yologate.features.browser.service import BrowserService
from yologate.features.browser.settings import BrowserSettings
from yologate.protocol.errors import YologateError
from yologate.protocol.settings import Settings


def test_a_page_reads_as_compact_text_and_an_action_shows_what_changed(visit, site, model):
    site.pages["/"] = f"""<title>Shop</title><h1>가게</h1><table><tr><th>Item<th>Price<tr><td>Tea<td>4</table>
    <div contenteditable>Draft</div><a href=/help target=_blank>Help</a>{"<p>Filler</p>" * 3}"""
    visit.do(step("open", url=site.url))
    assert visit.outputs[0].startswith(f"Shop <{site.url}/>\n# 가게\nItem | Price\nTea | 4\nDraft\n[e")
    reference = visit.outputs[0].split("[")[1].split()[0]
    visit.do(fill("Draft", "Final"), click(reference), step("back"), click("e999"), step("screenshot"))
    assert visit.outputs[1].endswith("Only these lines changed:\nFinal")
    assert ("pop-up" in visit.outputs[2], "Final" in visit.outputs[3], "no control" in visit.outputs[4]) == (True,) * 3
    assert "data:image/jpeg;base64," in json.dumps(model.requests[-1])


def test_fields_are_read_as_they_stand_but_for_a_password(visit, site):
    html = """<div role=textbox contenteditable aria-label=Mail>Dear Kim</div>
    <select aria-label=City><option value=1>Seoul<option value=2>Busan</select><input type=password id=key
    aria-label=Key value=remembered><button onclick="key.type = 'text'; this.append('n')">Show</button>"""
    choosing = (step("choose", control="City", option=it) for it in ("Paris", "busan"))
    visit.do(opening(site, html), *choosing, click("Show"), step("read"))
    assert visit.outputs[1].endswith("It has: Seoul | Busan")
    assert ("= Dear Kim]" in visit.outputs[-1], "Busan (chosen)" in visit.outputs[-1]) == (True, True)
    assert ("Shown" in visit.outputs[-1], "remembered" in str(visit.outputs)) == (True, False)


def test_a_download_lands_only_through_the_door(visit, site):
    write(visit.root, old_csv=prose("mine"))
    headers = [("Content-Disposition", 'attachment; filename="report.csv"')]
    site.pages |= {"/": "<a href=/report>Report</a>", "/report": (200, b"a,b\n", headers)}
    saving = [step("save", download="report.csv", path=path) for path in ("new/report.csv", "old.csv")]
    ask = visit.do(step("open", url=site.url), click("Report"), *saving)
    assert "Downloaded “report.csv”" in visit.outputs[1]
    assert (ask.kinds, (visit.root / "new/report.csv").read_bytes()) == (["overwrite"], b"a,b\n")
    visit.answer(ask, False)


def test_a_page_opens_after_one_that_failed_and_a_pdf_is_a_download(visit, site):
    site.pages |= {"/broken": (500, b""), "/a.pdf": (200, b"%PDF-1.4", [("Content-Type", "application/pdf")])}
    visit.do(*(step("open", url=site.url + path) for path in ("/broken", "/a.pdf")))
    assert ("HTTP 500" in visit.outputs[0], "Downloaded “a.pdf”" in visit.outputs[1]) == (True, True)


def test_the_user_signs_in_and_conversations_share_that_alone(visit, site, link, model, monkeypatch):
    page = b"<script>localStorage.token = 'kept'; document.title = 'Signed in'</script>"
    site.pages |= {
        "/login": (200, page, [("Set-Cookie", "id=1; HttpOnly")]),
        "/": "<body><script>document.body.append(localStorage.token)</script>",
        "/renew": (200, b"Renewed", [("Set-Cookie", "id=2; HttpOnly")]),
    }
    with Desktop(tray=False) as desktop:
        monkeypatch.setenv("DISPLAY", desktop.environment["DISPLAY"])
        signing_in = link.send(BrowserSignIn(f"{site.url}/login"))
        desktop.close_window(desktop.window("Signed in"))
        signing_in.result(60)
    try:
        assert visit.send(GetBrowser()).sites == ["127.0.0.1"]
        visit.do(step("open", url=site.url), step("open", url=f"{site.url}/renew"))
        assert (visit.outputs[0].endswith("kept"), site.headers[-1]["Cookie"]) == (True, "id=1")
        Visit(link, model, visit.root).do(step("open", url=site.url))
        assert site.headers[-1]["Cookie"] == "id=2"
    finally:
        visit.send(BrowserSignOut())
    assert (visit.send(GetBrowser()).sites, browsers(), link.core.services.own_ports) == ([], [], set())


def test_the_browser_opens_no_mail_program_and_comes_back_from_a_crash_and_closes_when_idle(
    visit, site, link, monkeypatch, tmp_path
):
    mail = tmp_path / "xdg-email"
    mail.write_text(f"#!/bin/sh\ntouch {tmp_path}/mailed\n")
    mail.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    site.pages["/"] = "<form method=post><button>Send</button></form><button onclick=\"location='mailto:a'\">Mail"
    ask = visit.do(step("open", url=site.url), click("Mail"), click("Send"))
    assert not (tmp_path / "mailed").exists()
    [browser] = browsers()
    browser.kill()
    visit.answer(ask, False)
    monkeypatch.setattr(lifecycle, "IDLE_SECONDS", 0)
    visit.do(step("read"), step("open", url=site.url))
    assert (visit.statuses[3:], site.writes) == (["failed", "ok"], [])
    until(lambda: not browsers())
    assert not link.core.services.service(BrowserService)._lifecycle.tabs


def test_a_browser_in_the_settings_is_the_only_one_tried(tmp_path):
    save_settings(Settings().including(BrowserSettings(str(tmp_path / "nothing"))))
    with pytest.raises(YologateError, match="is not a program"):
        find_browser()
