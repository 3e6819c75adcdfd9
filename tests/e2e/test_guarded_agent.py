"""The real hook and the real tray app, with real clicks and keys."""

import contextlib
import dataclasses

from tests.e2e.test_desktop import DIALOG, REPORT, App
from tests.support.agents_hook import call_payload, decision, meanwhile, payload, run_hook, run_shell
from tests.support.chat import WAIT_SECONDS
from tests.support.desktop import Desktop
from tests.support.terminal import modes
from yologate.frontends.qt.theme import LIGHT


def test_its_request_raises_the_dialog_and_the_hotkey_ends_its_yolo(model, workspace):
    root = workspace.root
    (root / "report.md").write_text(REPORT)
    removing = call_payload(root, "Bash", {"command": "rm report.md"})
    with Desktop() as desktop, contextlib.ExitStack() as stack:
        app = App(desktop, root, stack).launch()
        run_hook("codex", payload(root, "UserPromptSubmit", prompt="yolo"))
        app.icon_shows("yolo")

        hook = meanwhile(run_hook, "codex", removing)
        app.dialog()
        desktop.press("Escape")
        assert decision(hook.result(WAIT_SECONDS).stdout)[0] == "deny"
        desktop.until(lambda: not desktop.windows(DIALOG))

        hook = meanwhile(run_hook, "codex", removing)
        dialog = app.dialog()
        corner = dataclasses.replace(
            dialog, x=dialog.x + dialog.width - 40, y=dialog.y + dialog.height - 40, width=8, height=8
        )
        desktop.until(lambda: LIGHT.danger in desktop.colours(corner), "Allow to arm")
        desktop.click(corner)
        command = decision(hook.result(WAIT_SECONDS).stdout)[1]["command"]
        assert (root / "report.md").exists()
        assert (run_shell(command, root).returncode, (root / "report.md").exists()) == (0, False)

        desktop.press("ctrl+alt+shift+s")
        app.icon_shows("safe")
        assert modes()["codex-s1"] is False
