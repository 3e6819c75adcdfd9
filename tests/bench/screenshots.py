"""Makes the pictures in docs/pictures/ by following the manual in the real app, with real clicks and keys.

`python -m tests.bench.screenshots`. Only the models are scripted. It needs the tests' desktop, socat, bubblewrap and
YOLOGATE_TEST_AGENTS, and runs with only loopback and a made-up home folder, so that no real path shows.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageColor

from tests.support.agents import AgentModel, agent_environment, headless, shell
from tests.support.desktop import Desktop
from tests.support.model_server import ScriptedModel, calls, says
from yologate.frontends.qt.theme import LIGHT

PICTURES = Path(__file__).parents[2] / "docs/pictures"
HOME = Path("/home/you")
YOLOGATE = [sys.executable, "-m", "yologate"]
DIALOG = "needs your answer"
LLAMA_CPP_PORT = 8080
CHATS_TAB, TELEGRAM_SET_UP = (648, 72), (897, 318)
REVIEW_SIZE, FIRST_TICK = ("1040", "850"), (277, 258)
# Nothing tells another process that a window has been drawn.
DRAWING_SECONDS = 3
NOTES = {"monday.txt": "Book the hall.\n", "tuesday.txt": "Order 40 chairs.\n"}
TODO = "# To do\n\n- [ ] Book the hall\n- [ ] Order 40 chairs\n"
PARTY = {"drafts/first.txt": "Come on Friday.\n", "drafts/second.txt": "Do come.\n", "guests.txt": "Dana\nMin\nPat\n"}
PROJECT = {
    "Makefile": "clean:\n\trm -rf build data\n",
    ".gitignore": "build/\n",
    "data/customers.csv": "name,city\nDana,Leeds\nMin,Busan\n",
    "data/orders.csv": "name,total\nDana,42.50\nMin,18.00\n",
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


class User:
    """Someone at the desktop, with Yologate's window open."""

    def __init__(self, desktop):
        self.desktop = desktop
        found = desktop.until(lambda: [it for it in desktop.windows("Yologate") if it.width > 400], "the window")
        self.window = found[0]

    def look(self, window):
        with Image.open(self.desktop.screenshot(self.desktop.folder / "screen.png", window)) as picture:
            return picture.convert("RGB")

    def save(self, name, window=None, box=None):
        self.desktop.run("xdotool", "mousemove", "0", "0")
        time.sleep(DRAWING_SECONDS)
        picture = self.look(window or self.window).crop(box)
        picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(PICTURES / f"{name}.png", optimize=True)

    def say(self, text):
        self.desktop.focus(self.window)
        self.desktop.click(self.window, y=-55)
        self.desktop.type(text)
        time.sleep(1)
        self.desktop.press("Return")
        time.sleep(DRAWING_SECONDS)

    def press_button(self, window, colour):
        """Waits for a button that is filled with this colour, and clicks it."""
        run = bytes(ImageColor.getrgb(colour)) * 40

        def place():
            pixels, row = self.look(window).tobytes(), 3 * window.width
            start = pixels.rfind(run)
            # A border has the colour too, but is thinner.
            while start >= 0 and not pixels.startswith(run, start - 3 * row):
                start = pixels.rfind(run, 0, start)
            return start >= 0 and (start % row // 3, start // row - 8)

        self.desktop.click(window, *self.desktop.until(place, f"a {colour} button"))


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def first_task(user, model):
    desktop, folder = user.desktop, HOME / "Yologate"
    write_files(folder / "notes", NOTES)
    user.save("choose-model", box=(220, 50, 820, 640))
    user.press_button(user.window, LIGHT.accent)
    desktop.until((HOME / ".config/yologate/settings.toml").exists, "the model to be saved")
    time.sleep(DRAWING_SECONDS)

    model.script(
        calls(*(("read_file", {"path": f"notes/{name}"}) for name in NOTES)),
        calls(("write_file", {"path": "todo.md", "content": TODO})),
        says("Your list is in `todo.md`."),
    )
    user.say("Make todo.md from my notes")
    user.save("safe-question")
    user.press_button(user.window, LIGHT.accent)
    desktop.until((folder / "todo.md").exists, "the list")
    time.sleep(DRAWING_SECONDS)

    model.script(
        calls(("edit_file", {"path": "todo.md", "old": "chairs\n", "new": "chairs\n- [ ] Buy a cake\n"})),
        calls(("delete", {"path": "notes"})),
        says("I added the cake and deleted the notes."),
    )
    user.say("/yolo")
    user.say("Add a cake to the list, then delete the notes")
    # The chat shows the same question, which the dialog would cover.
    desktop.run("xdotool", "windowminimize", "--sync", str(desktop.window(DIALOG).id))
    desktop.focus(user.window)
    user.save("yolo-question")
    user.press_button(user.window, LIGHT.danger)
    desktop.until(lambda: not (folder / "notes").exists(), "the deletion")
    time.sleep(DRAWING_SECONDS)

    user.say("/undo")
    desktop.until((folder / "notes/monday.txt").exists, "the notes to come back")
    desktop.press("ctrl+t")
    user.save("timeline", box=(0, 0, user.window.width, 360))
    desktop.press("Escape")


def walking_away(user, model):
    """Two tasks in yolo, whose questions nobody answers."""
    desktop, settings = user.desktop, HOME / ".config/yologate/settings.toml"
    settings.write_text(f"park_after_seconds = 0.1\n{settings.read_text()}")
    write_files(HOME / "Yologate", PARTY)
    invitation = ("write_file", {"path": "invitation.md", "content": "# Party\n\nCome on Saturday.\n"})
    seating = ("write_file", {"path": "seating.md", "content": "# Seating\n\nOne long table.\n"})
    guests = ("write_file", {"path": "guests.txt", "content": "Sam\n"})
    for task, steps in {
        "Write the invitation and clear out the drafts": (invitation, ("shell", {"command": "rm -r drafts"})),
        "Plan the seating and update the guests": (seating, guests),
    }.items():
        model.script(*map(calls, steps), says("One step waits for you."))
        desktop.focus(user.window)
        desktop.press("ctrl+n")
        user.say("/yolo")
        user.say(task)
    desktop.run("dunstctl", "close-all")
    desktop.click(desktop.tray_icon())
    desktop.run("xdotool", "windowmove", str(user.window.id), "0", "0", "windowsize", str(user.window.id), *REVIEW_SIZE)
    time.sleep(DRAWING_SECONDS)
    desktop.click(window := User(desktop).window, *FIRST_TICK)
    user.save("review", window)


def chat_settings(user):
    user.desktop.press("ctrl+comma")
    for place in (CHATS_TAB, TELEGRAM_SET_UP):
        time.sleep(DRAWING_SECONDS)
        user.desktop.click(user.window, *place)
    user.save("chat-apps")


def guarded_agent(user):
    write_files(project := HOME / "shop", PROJECT)
    with AgentModel() as model:
        model.script("clean up", shell("make clean"), "I left the data alone.")
        options = {"env": agent_environment(model, HOME), "cwd": project}
        subprocess.run([*YOLOGATE, "connect", "claude"], check=True, **options)
        with running(headless("claude", "/yolo clean up the build", "--allowedTools", "Bash"), **options) as agent:
            user.save("agent-question", user.desktop.window(DIALOG))
            user.desktop.press("Escape")
            agent.wait(60)
    if not (project / "data/orders.csv").exists():
        raise SystemExit("The refused command deleted the data.")


def follow_the_manual():
    with Desktop() as desktop, ScriptedModel() as model:
        model.pages["/v1/models"] = {"data": [{"id": "my-model"}]}
        desktop.start("socat", f"TCP-LISTEN:{LLAMA_CPP_PORT},fork,bind=127.0.0.1", f"TCP:127.0.0.1:{model.port}")
        environment = {"PATH": os.environ["PATH"], "HOME": str(HOME), "LANG": "C.UTF-8"} | desktop.environment
        with running(YOLOGATE, env=environment, cwd=HOME):
            first_task(user := User(desktop), model)
            chat_settings(user)
            guarded_agent(user)
            walking_away(user, model)


def main():
    if Path.home() == HOME:
        return follow_the_manual()
    with tempfile.TemporaryDirectory() as scratch:
        # The repository or Python may be in a real home folder.
        homes = [word for home in HOME.parent.iterdir() for word in ("--bind", home, home)]
        mounts = ["--dev-bind", "/", "/", "--tmpfs", HOME.parent, *homes, "--bind", scratch, HOME]
        command = ["bwrap", "--unshare-net", "--die-with-parent", *mounts, "--setenv", "HOME", HOME]
        return subprocess.call([*command, sys.executable, "-m", __spec__.name])


if __name__ == "__main__":
    sys.exit(main())
