import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.channels import SERVERS, STRANGER
from tests.support.desktop import until
from tests.support.phone import Phone, settings_for
from tests.support.secret_service import secret_service
from yologate.config.settings_file import load_settings, settings_file
from yologate.frontends.channels import commands
from yologate.frontends.channels.pairing import MAX_WRONG, Pairing
from yologate.frontends.channels.settings import ChatSettings, with_channel
from yologate.platform.folders import config_folder, data_folder
from yologate.protocol.commands import Diagnose, GetSettings, ListConversations, Reside, SaveSettings
from yologate.protocol.errors import YologateError


def test_nobody_is_obeyed_until_paired(unpaired, model):
    for text in ("/yolo", "!touch made", "ABCD-EFGH"):
        unpaired.say(text)
        unpaired.sees("not paired")
    assert (unpaired.send(ListConversations()), model.requests) == ([], [])
    assert (unpaired.state().status, unpaired.state().owner) == ("connected", None)


def test_the_code_pairs_only_in_a_direct_chat_and_only_once(unpaired, server):
    code = unpaired.send(commands.PairChannel("telegram")).code
    unpaired.say(code, by=STRANGER, group="team")
    unpaired.say(code, forwarded=True)
    assert unpaired.state().owner is None
    delivery = unpaired.say(f"/start {code}")
    unpaired.sees("Paired")
    server.wait_acknowledged(server.redeliver(delivery))
    unpaired.say(code, by=STRANGER)
    unpaired.say("/yolo", by=STRANGER)
    unpaired.drain()
    assert [(it.id, it.yolo) for it in unpaired.send(ListConversations())] == [("telegram", False)]
    assert server.posts(by=STRANGER) == []
    with pytest.raises(YologateError, match="has an owner already"):
        unpaired.send(commands.PairChannel("telegram"))


@pytest.mark.parametrize(
    "written",
    [str.lower, lambda code: code.replace("-", ""), lambda code: f" {code.replace('-', ' ')}\n", "/pair {}".format],
)
def test_a_code_can_be_written_as_people_write_it(written):
    pairing = Pairing()
    assert pairing.attempt(written(pairing.open().code)) == "right"


def test_a_code_ends_with_time_with_wrong_tries_and_with_the_next(monkeypatch):
    pairing = Pairing()
    first, second = pairing.open().code, pairing.open().code
    assert pairing.attempt("hello, is this on?") == "none"
    assert [pairing.attempt(first) for _ in range(MAX_WRONG)] == ["wrong"] * MAX_WRONG
    assert pairing.attempt(second) == "none"
    monkeypatch.setattr("yologate.frontends.channels.pairing.LIFE_SECONDS", 0)
    assert pairing.attempt(pairing.open().code) == "none"


@given(st.text())
def test_no_other_text_pairs(text):
    pairing = Pairing()
    pairing.open()
    assert pairing.attempt(text) != "right"


def test_unpairing_ends_yolo_and_a_new_owner_gets_none_of_the_old_conversation(phone, server, app):
    phone.say("/yolo")
    phone.sees("Yolo is on")
    phone.send(commands.UnpairChannel("telegram"))
    assert not app.core.bus.is_attended
    phone.say("/yolo")
    phone.sees("not paired")
    phone.say(phone.send(commands.PairChannel("telegram")).code, by=STRANGER)
    phone.sees("Paired", by=STRANGER)
    assert phone.state().conversations == ["telegram-2"]
    assert {it.id: it.yolo for it in phone.send(ListConversations())} == {"telegram": False, "telegram-2": False}


def test_wrong_credentials_are_named_and_nothing_is_stored(app, server):
    phone = Phone("telegram", server, app)
    with pytest.raises(YologateError, match="Telegram") as refusal:
        phone.send(commands.SetUpChannel("telegram", settings_for(server), "1:not-the-token"))
    assert "not-the-token" not in str(refusal.value)
    with pytest.raises(YologateError, match="YOLOGATE_TELEGRAM_SECRET"):
        phone.send(commands.SetUpChannel("telegram", settings_for(server), server.account.secret))
    with pytest.raises(YologateError, match="App ID is missing"):
        phone.send(commands.TryChannel("feishu", replace(settings_for(server), app_id=" "), "secret"))
    assert phone.send(GetSettings()).of(ChatSettings).channels == {}


def test_the_secret_goes_to_the_keyring_and_leaves_it_with_the_channel(app, server, monkeypatch):
    phone, secret = Phone("telegram", server, app), server.account.secret
    with secret_service(monkeypatch) as collection:
        phone.send(commands.SetUpChannel("telegram", settings_for(server), f" {secret}\n"))
        assert [item.get_secret().decode() for item in collection.get_all_items()] == [secret]
        assert phone.state().status == "asleep"
        assert not [path for _, path, _ in server.calls if path.endswith("getUpdates")]
        with pytest.raises(YologateError, match="yologate serve"):
            phone.send(commands.PairChannel("telegram"))
        with pytest.raises(YologateError, match="No Bot token is stored"):
            phone.send(commands.TryChannel("telegram", replace(settings_for(server), base_url=f"{server.url}/other")))
        phone.send(Reside())
        phone.pair()
        files = [path for folder in (config_folder(), data_folder()) for path in folder.rglob("*") if path.is_file()]
        # By another process: opening the database here would drop this one's locks on it.
        assert subprocess.run(["grep", "-qF", secret, *files]).returncode == 1
        phone.send(commands.RemoveChannel("telegram"))
        assert list(collection.get_all_items()) == []
    assert (phone.state().status, phone.state().owner, phone.send(GetSettings()).of(ChatSettings).channels) == (
        "unset",
        None,
        {},
    )


def test_it_follows_the_settings(phone, app):
    settings = phone.send(GetSettings())
    phone.send(SaveSettings(with_channel(settings, phone.name, None)))
    until(lambda: not app.core.bus.is_attended)
    phone.send(SaveSettings(settings))
    until(lambda: app.core.bus.is_attended)
    phone.drain()


def test_the_doctor_says_how_to_pair(unpaired):
    check = next(it for it in unpaired.send(Diagnose()) if it.name == "Telegram")
    assert (check.ok, check.remedy) == (False, "Run: yologate channel pair telegram")


def test_with_no_channel_set_up_nothing_of_them_is_loaded():
    script = """if True:
        import sys
        from yologate.app import Connection
        from yologate.protocol.commands import Reside
        link = Connection()
        link.send(Reside()).result()
        link.close()
        print(*sorted(name for name in sys.modules if "channels" in name or name == "aiohttp"))
    """
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    declarations = ("channel_type", "commands", "feature", "registry", "settings", "tables", "channels", *SERVERS)
    assert loaded
    assert [name for name in loaded if name.rpartition(".")[2] not in declarations] == []


def test_an_unknown_channel_in_the_settings_is_named():
    settings_file().parent.mkdir(parents=True, exist_ok=True)
    settings_file().write_text("[channels.pager]\n")
    with pytest.raises(YologateError, match="Invalid enum value 'pager'"):
        load_settings()


def test_a_channel_that_is_saved_in_the_settings_while_the_app_runs_connects(app, server, monkeypatch):
    monkeypatch.setenv("YOLOGATE_TELEGRAM_SECRET", server.account.secret)
    app.send(Reside()).result()
    app.send(SaveSettings(with_channel(load_settings(), "telegram", settings_for(server)))).result()
    until(lambda: server.calls)
    server.wait_connected()
