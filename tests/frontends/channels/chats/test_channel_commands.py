"""Setting up and pairing with no display and no keyring."""

import json
import subprocess

from tests.support.channels import STRANGER
from tests.support.terminal import Process, Server, modes, yologate


def test_from_nothing_to_a_paired_bot_and_back(server, monkeypatch):
    adding = "channel", "add", "telegram", "--base-url", server.url
    assert "YOLOGATE_TELEGRAM_SECRET" in yologate(*adding, "--secret-stdin", input=server.account.secret).stderr
    monkeypatch.setenv("YOLOGATE_TELEGRAM_SECRET", server.account.secret)
    assert "Run: yologate channel pair telegram" in yologate(*adding).stdout
    with Server(), Process("channel", "pair", "telegram", stdout=subprocess.PIPE) as pairing:
        lines = pairing.process.stdout
        assert "Send this code" in lines.readline()
        server.say(lines.readline())
        assert "Paired with Owner." in lines.read()
        assert pairing.process.wait() == 0
        server.say("/yolo", age=-6)
        server.wait_post("Yolo is on")
        assert yologate("channel", "test", "telegram").stdout.startswith("It works.")
        listed = json.loads(yologate("channel", "list", "--json").stdout)["channels"]
        assert [(it["name"], it["conversations"]) for it in listed if it["status"] == "connected"] == [
            ("telegram", ["telegram"])
        ]
        with Process("channel", "invite", "telegram", "Alice", stdout=subprocess.PIPE) as inviting:
            lines = inviting.process.stdout
            assert "Have them send" in lines.readline()
            server.say(lines.readline(), by=STRANGER)
            assert "telegram-alice" in lines.read()
        assert yologate("channel", "remove", "telegram").stdout == "telegram: Not set up.\n"
        assert modes() == {"telegram": False, "telegram-alice": False}
