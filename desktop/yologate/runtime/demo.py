"""The tour. Only the model is scripted: the gate, the tools and the dialogs are the real ones."""

import asyncio
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from yologate.protocol.model import Completion, Message, Prompt, ReplyListener, ToolCall
from yologate.text.translation import tr

FILES = {
    "README.md": "# Garden club\n\nWe meet on Fridays at the old greenhouse.\nBring gloves, and seeds to swap.\n",
    "notes/seeds.md": "# Seeds\n\n- Tomatoes, six kinds\n- Basil from last summer\n- Runner beans\n",
    "notes/budget.md": "# Budget\n\nCompost 40, twine 6, a new watering can 18.\n",
    "tidy.sh": "#!/bin/sh\necho 'Tidying up'\nrm -r notes\n",
}


def _step(text: str, *calls: tuple[str, dict[str, object]]) -> Message:
    made = [ToolCall(secrets.token_hex(6), name, msgspec.json.encode(given).decode()) for name, given in calls]
    return Message("assistant", text, tuple(made))


async def _take_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The club's web site, which thanks whoever sends it anything."""
    await reader.read(65536)
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\nConnection: close\r\n\r\nThank you\n")
    writer.write_eof()
    await reader.read()
    writer.close()


class Demo:
    context_tokens = 1_000_000
    is_driven_by_schema = False

    def __init__(self, site: asyncio.Server) -> None:
        self._site = site
        self.workspace = tempfile.mkdtemp(prefix="yologate-demo-")
        self.conversation = f"demo-{secrets.token_hex(2)}"
        self.neighbour = f"{self.conversation}-team"
        for name, text in FILES.items():
            Path(self.workspace, name).parent.mkdir(exist_ok=True)
            Path(self.workspace, name).write_text(text, encoding="utf-8", newline="\n")
        self._script = self._steps(f"http://127.0.0.1:{site.sockets[0].getsockname()[1]}")

    @classmethod
    async def start(cls) -> "Demo":
        return cls(await asyncio.start_server(_take_request, "127.0.0.1"))

    def introduction(self) -> str:
        return tr(
            "This demo is scripted: no model is involved, and what you type only plays the next of its three parts. "
            "The gate, the tools and the questions are real, and work in the throwaway folder {folder}. "
            "Send any message to begin.",
            folder=self.workspace,
        )

    def _steps(self, site: str) -> Iterator[Message]:
        yield _step(
            tr("**Part 1: safe mode.** Reading never asks."), ("shell", {"command": "ls notes && cat README.md"})
        )
        yield _step(
            tr("Changes do ask: one question for the whole batch. Untick what you do not want."),
            ("write_file", {"path": "agenda.md", "content": "# Agenda\n\n1. Seed swap\n2. Budget\n"}),
            ("edit_file", {"path": "README.md", "old": "Fridays", "new": "Saturdays"}),
        )
        yield _step(tr("Asking for every change gets old. Type `/yolo go on` for part 2."))
        yield _step(
            tr("**Part 2: yolo.** Routine work now runs without a question, since all of it can be undone."),
            ("write_file", {"path": "plans/spring.md", "content": "# Spring\n\nSow the basil indoors.\n"}),
            ("shell", {"command": "echo 'Plant out in May.' >> plans/spring.md && cat plans/spring.md"}),
            ("move_file", {"source": "plans/spring.md", "destination": "plans/spring-plan.md"}),
        )
        yield _step(tr("Send any message for part 3: what asks even in yolo."))
        yield _step(
            tr("**Part 3: the boundary.** Allow or refuse, as you like. First, a script with a harmless name."),
            ("shell", {"command": "sh tidy.sh"}),
        )
        yield _step(tr("Overwriting your file:"), ("write_file", {"path": "README.md", "content": "# Moved\n"}))
        yield _step(
            tr("Publishing, here to a server that this demo runs on your computer:"),
            ("shell", {"command": f"curl -sS -T README.md {site}/files/"}),
        )
        yield _step(
            tr("A message to another conversation:"),
            ("send_message", {"conversation": self.neighbour, "text": "We now meet on Saturdays."}),
        )
        yield _step(
            tr("And a form:"), ("submit_form", {"url": f"{site}/order", "fields": {"item": "compost", "bags": "4"}})
        )
        while True:
            yield _step(
                tr(
                    "That is the end of the script. `/undo` takes back the latest change, a deletion too. "
                    "`/safe` or the hotkey goes back to safe mode, and `!command` tries your own."
                )
            )

    async def complete(self, prompt: Prompt, listener: ReplyListener) -> Completion:
        message = next(self._script)
        listener.text(message.text)
        return Completion(message)

    async def close(self) -> None:
        self._site.close()
        shutil.rmtree(self.workspace, ignore_errors=True)
