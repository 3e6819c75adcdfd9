"""Documents, skills and the import from CliGate on the real runtime, at a usual size and at ten times that."""

import asyncio
import json
import os
import tempfile
import time
import uuid
from pathlib import Path

import pypdfium2

from tests.support.chat import Chat
from tests.support.model_server import ScriptedModel, calls
from yologate.features.cligate.commands import ImportCligate
from yologate.protocol.events import Result
from yologate.runtime.thread import RuntimeThread

SAMPLES = Path(__file__).parent.parent / "features/documents/samples"


def processor_time():
    return sum(os.times()[:4])


def timed(link, label, work):
    """Also finds the longest that the runtime's loop had to wait for its turn or for the database."""
    gaps = [0.0]

    async def watch():
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.005)
            link.core.store.conversations.find("")
            gaps.append(time.perf_counter() - before - 0.005)

    watcher, began, used = link.run(watch()), time.perf_counter(), processor_time()
    work()
    took, used = time.perf_counter() - began, processor_time() - used
    watcher.cancel()
    print(f"{label:52} {took * 1000:7.0f} ms {used * 1000:7.0f} ms CPU, longest stall {max(gaps) * 1000:4.0f} ms")


def documents(chat, model, scale):
    def use(label, tool, **arguments):
        model.script(calls((tool, arguments)))
        timed(chat.link, label, lambda: chat.say("go"))
        assert chat.of(Result)[-1].status == "ok", chat.of(Result)[-1].output

    pages, count = 100 * scale, 2000 * scale
    with pypdfium2.PdfDocument.new() as pdf, pypdfium2.PdfDocument(SAMPLES / "statement.pdf") as one:
        pdf.import_pages(one, [0] * pages)
        pdf.save(chat.root / "a.pdf")
    use(f"read a PDF of {pages:,} pages, from its middle", "read_file", path="a.pdf", page=pages // 2)
    rows = [["2026-03-01", f"택시 {number}", number, number * 1.25, "A note"] for number in range(count)]
    for name in ("a.xlsx", "a.csv"):
        use(f"write {count:,} rows to {name}", "write_sheet", path=name, rows=rows)
        use(f"add a row to {count:,} in {name}", "add_rows", path=name, rows=rows[:1])
        use(f"read the last of {count:,} rows in {name}", "read_document", path=name, first_line=count - 50)
    markdown = "## Heading\n\nA paragraph of **ordinary** length, 보고서. It goes on a little.\n\n" * (count // 10)
    use(f"write {count // 5:,} paragraphs to Word", "write_document", path="a.docx", markdown=markdown)
    use(f"read Word of {count // 5:,} paragraphs", "read_file", path="a.docx")


def skills(chat, count):
    for number in range(count):
        (folder := chat.root / f".agents/skills/skill-{number}").mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: skill-{number}\ndescription: {'Use it well. ' * 15}\n---\nBody\n")
    for which in ("first", "next"):
        timed(chat.link, f"{which} turn with {count} skills", lambda: chat.say("hello"))


def cligate(link, folder, count):
    (folder / "agent-channels").mkdir()
    ids, when = [str(uuid.uuid4()) for _ in range(count)], "2026-06-01T09:00:00.000Z"
    listed = [{"id": id, "channel": "chat-ui", "title": f"Chat UI / {id}", "createdAt": when} for id in ids]
    (folder / "agent-channels/conversations.json").write_text(json.dumps({"conversations": listed}))
    with (folder / "agent-channels/deliveries.jsonl").open("w") as log:
        for number in range(10 * count):
            about = {"id": str(number), "conversationId": ids[number % count], "createdAt": when}
            direction = "outbound" if number // count % 2 else "inbound"
            print(json.dumps(about | {"direction": direction, "payload": {"text": "A line of talk. " * 8}}), file=log)
    for which in ("import", "import again"):
        label = f"{which} {count:,} conversations of 10 messages"
        timed(link, label, lambda: link.send(ImportCligate(str(folder))).result())


if __name__ == "__main__":
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
            home = Path(scratch)
            (home / "work").mkdir()
            os.environ.update(
                HOME=scratch, YOLOGATE_HOME=f"{scratch}/data", YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted"
            )
            link = RuntimeThread()
            chat = Chat(link, home / "work")
            chat.say("/yolo")
            chat.say("hello")
            documents(chat, model, scale)
            skills(Chat(link, home / "work", "skills"), 20 * scale)
            cligate(link, home, 1000 * scale)
            link.close()
