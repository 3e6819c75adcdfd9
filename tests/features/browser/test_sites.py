"""Sites as they are really built: what must ask does, and the rest does not."""

from tests.support.browser import Visit, click, fill, opening, redirect, step
from tests.support.chat import Chat, effects
from tests.support.model_server import calls
from yologate.features.browser.commands import GetBrowser
from yologate.features.browser.profile import forget_profile
from yologate.protocol.events import Reply


def test_a_get_that_deletes_or_was_confirmed_asks_and_paging_does_not(visit, site):
    html = """<a href=/purge onclick="return confirm('Really all 300?')">Purge</a><a href=/items/7/delete>Bin</a>
    <button onclick="location = '/list?page=2'">Next</button>"""
    again = (step("open", url=site.url + path) for path in ("/items/7/delete", "/purge"))
    ask = visit.do(opening(site, html), click("Purge"), click("Bin"), click("Next"), *again)
    assert "“Really all 300?”" in effects(ask)[0].reason
    ask = visit.answer(ask, False)
    assert effects(ask)[0].target == f"{site.url}/items/7/delete"
    assert visit.answer(ask, False) is None
    assert (site.paths, visit.statuses) == (["/", "/list?page=2"], ["ok", "denied", "denied", "ok", "denied", "denied"])


def test_a_form_that_a_script_sends_by_get_is_held_and_a_no_is_not_got_round(visit, site):
    html = """<form onsubmit="fetch('/vote?' + new URLSearchParams(new FormData(this))); return false">
    <label><input type=radio name=pick value=tea style="position: absolute; opacity: 0; z-index: -1">Tea</label>
    <button>Vote</button></form><button onclick="location = '/order?pick=tea'">Order</button>"""
    by_hand = step("open", url=f"{site.url}/order?pick=tea")
    ask = visit.do(opening(site, html), click("Tea"), click("Vote"), click("Order"), by_hand)
    for path in ("/vote", "/order"):
        assert [(it.target, it.fields) for it in effects(ask)] == [(site.url + path, (("pick", "tea"),))]
        ask = visit.answer(ask, False)
    assert (ask, site.paths, visit.statuses[2:]) == (None, ["/"], ["denied"] * 3)


def test_a_search_asks_once_for_all_pages_of_its_results(visit, site):
    site.pages["/find"] = """<button onclick="location = '/find?q=tea&page=2'">Next</button>"""
    html = "<form action=/find><input name=q aria-label=Find></form>"
    ask = visit.do(opening(site, html), fill("Find", "tea", enter=True), click("Next"))
    assert (visit.answer(ask, True), site.paths) == (None, ["/", "/find?q=tea", "/find?q=tea&page=2"])


def test_a_single_page_app_that_reshapes_what_was_typed_asks_once(visit, site):
    html = """<input aria-label=Total id=total onkeyup="save.hidden = false"><input type=date aria-label=Day>
    <button id=save hidden>Save</button><ul id=rows><li>Claim</li></ul><p>A<p>B<script>
    save.onclick = async () => {
      await fetch('/claims', {method: 'POST', body: JSON.stringify({total: +total.value.replace(',', '')})});
      await fetch('/claims?r=' + Math.random(), {headers: {'X-Request-Id': crypto.randomUUID()}});
      rows.append(rows.firstChild.cloneNode(true));
    }</script>"""
    ask = visit.do(opening(site, html), fill("Day", "2 Jan"), fill("Total", "1,200.50"), click("Save"))
    assert "such as 2027-01-31" in visit.outputs[1]
    assert [(it.kind, it.fields) for it in effects(ask)] == [("form", (("total", "1200.5"),))]
    assert visit.answer(ask, True) is None
    assert (len(site.requests), visit.outputs[-1].endswith("changed:\n- Claim")) == (3, True)


def test_the_team_is_not_told_of_a_form_that_did_not_go_through(visit, site, model):
    team = Chat(visit.link, visit.root, f"team-of-{visit.id}")
    site.pages["/claim"] = 500, b"Try later", [("Content-Type", "text/html")]
    html = "<form method=post action=/claim><label>Total <input name=total required></label><button>Submit</button>"
    telling = "send_message", {"conversation": team.id, "text": "It is filed."}
    model.script(
        calls(opening(site, html), click("Submit"), telling), calls(fill("Total", 5), click("Submit"), telling)
    )
    ask = visit.say("go")
    assert (ask.kinds, "not sent. Total: " in visit.outputs[1]) == (["message", "form"], True)
    assert visit.answer(ask, True) is None
    assert (visit.statuses, team.of(Reply)) == (["ok", "failed", "skipped"] * 2, [])
    assert "(HTTP 500)" in visit.outputs[-2]


def test_a_log_in_asks_once_and_is_kept(visit, site, link, model):
    site.pages["/session"] = 303, b"", [*redirect("/home?welcome=1")[2], ("Set-Cookie", "id=Zq81; HttpOnly")]
    html = """<form method=post action=/session><input type=hidden name=csrf value=t0k><input name=u aria-label=User>
    <input type=password name=p aria-label=Password><button>In</button></form>"""
    ask = visit.do(opening(site, html), fill("User", "ada"), fill("Password", "sesame", enter=True))
    [effect] = effects(ask)
    assert (effect.fields[0], "stays signed in" in effect.reason) == (("csrf", "t0k"), True)
    try:
        assert visit.answer(ask, True) is None
        assert visit.send(GetBrowser()).sites == ["127.0.0.1"]
        later = Visit(link, model, visit.root)
        later.do(step("open", url=f"{site.url}/home"), step("close"))
        assert site.headers[-1]["Cookie"] == "id=Zq81"
        visit.do(step("close"))
    finally:
        forget_profile()
