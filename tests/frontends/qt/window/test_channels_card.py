import re

from PySide6.QtWidgets import QCheckBox, QLineEdit

from tests.support.channels import SERVERS, STRANGER
from tests.support.secret_service import secret_service
from yologate.frontends.channels.settings import ChannelSettings, ChatSettings
from yologate.protocol.commands import GetSettings, Reside, SaveSettings
from yologate.protocol.settings import Settings


def test_a_channel_is_tested_saved_paired_and_removed_from_its_card(user, monkeypatch):
    with SERVERS["feishu"]() as server, secret_service(monkeypatch):
        account = server.account
        # The address of a service other than the vendor's can come only from the settings file.
        user.send(
            SaveSettings(Settings().including(ChatSettings({"feishu": ChannelSettings(base_url=account.base_url)})))
        )
        user.send(Reside())
        for name in ("Settings", "Chats", "Change"):
            user.click(name)
        user.sees("card.action.trigger")
        user.named("App ID", QLineEdit).setText(account.app_id)
        secret = user.named("App Secret", QLineEdit)
        secret.setText("wrong")
        user.click("Test")
        user.sees("app secret invalid")
        secret.setText(account.secret)
        user.click("Save")
        user.sees("Connected.")
        user.sees("It works.")
        assert secret.text() == ""

        user.click("Get a pairing code")
        server.say(user.until(lambda: re.search(r"^\w{4}-\w{4}$", user.text(), re.MULTILINE))[0])
        user.sees("Paired.")
        assert "Send this code" not in user.text()

        user.click("Invite")
        user.sees("Enter the person's name first.")
        user.named("Person's name", QLineEdit).setText("Alice")
        user.click("Invite")
        server.say(user.until(lambda: re.search(r"^\w{4}-\w{4}$", user.text(), re.MULTILINE))[0], by=STRANGER)
        user.sees("feishu-alice")
        assert "expired" not in user.text()

        for name in ("Send me the requests", "A yes from a chat"):
            user.named(name, QCheckBox).click()
            user.until(lambda name=name: not user.named(name, QCheckBox).isChecked() and _saved(user, name))

        for name in ("Change", "Remove"):
            user.click(name)
        user.until(lambda: user.text().count("Not set up.") == 3)
        assert user.send(GetSettings()).of(ChatSettings).channels == {}


def _saved(user, switch):
    settings = user.send(GetSettings()).of(ChatSettings)
    return not (settings.channels["feishu"].every_request if "requests" in switch else settings.approve_in_chat)
