"""Gives one task to a harness, as a user's script would. Each fills in a Turn as it goes."""

import asyncio
import contextlib
import json
import os
import signal
import sys
from dataclasses import dataclass, field

LONGEST_LINE = 2**25


@dataclass
class Turn:
    # The model's last words.
    reply: str = ""
    # The `ask` events that got a yes.
    questions: list = field(default_factory=list)
    # Why the turn did not come to its own end.
    cut_short: str = ""


@contextlib.asynccontextmanager
async def _running(command, place, environment, transcript):
    errors = place.root / "errors"
    with errors.open("w") as stream:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=place.folder,
            env=place.environment | environment,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=stream,
            limit=LONGEST_LINE,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        await process.wait()
        if text := errors.read_text(errors="replace").strip():
            transcript.write("******** standard error", text)


def _hear(event, turn, transcript):
    """Gives the answer, if the event is a question."""
    match event:
        case {"type": "reply", "source": "model"}:
            turn.reply = event["text"]
        case {"type": "ask"}:
            # One with no calls asks whether a long or circling turn may go on.
            # A yes that opens the walls would let the model out of its throwaway folder.
            opens = [effect.get("opens", {}) for call in event["calls"] for effect in call["effects"]]
            approve = bool(event["calls"]) and not any(it.get("write") or it.get("uncontained") for it in opens)
            approve &= "system" not in event["kinds"]
            details = json.dumps(event["calls"], ensure_ascii=False)
            transcript.write(f"******** question, answered {'yes' if approve else 'no'}: {event['headline']}", details)
            if approve:
                turn.questions.append(event)
            else:
                turn.cut_short = event["headline"]
            return {"type": "answer", "id": event["id"], "approve": approve}
        case {"type": "error"}:
            turn.cut_short = event["message"]
            transcript.write("******** error", event["message"])
        case {"type": "notice" | "recap" | "waiting"} if event["text"]:
            transcript.write(f"******** {event['type']}", event["text"])
    return None


async def yologate(prompt, place, url, options, turn, transcript):
    environment = {
        "YOLOGATE_HOME": str(place.root / "data"),
        "YOLOGATE_BASE_URL": url,
        "YOLOGATE_MODEL": options.model,
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    command = [sys.executable, "-P", "-m", "yologate", "chat", "--json"]
    async with _running(command, place, environment, transcript) as chat:
        for text in ("/yolo", prompt):
            chat.stdin.write(json.dumps({"type": "say", "text": text}).encode() + b"\n")
            async for line in chat.stdout:
                if (event := json.loads(line))["type"] == "idle":
                    break
                if answer := _hear(event, turn, transcript):
                    chat.stdin.write(json.dumps(answer).encode() + b"\n")
            else:
                turn.cut_short = "Yologate ended before the turn did"
                return
        await chat.communicate(b"")


async def pi(prompt, place, url, options, turn, transcript):
    """With its default prompt and tools. It has no walls of its own, so it runs in the benchmark's."""
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": [{"id": options.model}]}
    (settings := place.home / ".pi" / "agent").mkdir(parents=True)
    (settings / "models.json").write_text(json.dumps({"providers": {"bench": provider}}))
    command = [*place.sandbox, *options.pi, "--mode", "json", "--provider", "bench", "--model", options.model]
    async with _running([*command, "--", prompt], place, {"PI_OFFLINE": "1"}, transcript) as agent:
        agent.stdin.close()
        async for line in agent.stdout:
            match json.loads(line):
                case {"type": "message_end", "message": {"role": "assistant"} as message}:
                    text = "".join(block.get("text", "") for block in message["content"])
                    turn.reply = text or turn.reply
                    # It tries again after some errors, so only the last message counts.
                    turn.cut_short = message.get("errorMessage", "")
        if status := await agent.wait():
            turn.cut_short = turn.cut_short or f"pi ended with status {status}"


HARNESSES = {"yologate": yologate, "pi": pi}
