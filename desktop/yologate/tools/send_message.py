"""The tool that sends text and files to a conversation."""

import hashlib
from typing import ClassVar

from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.tool_services import MAX_ATTACHMENT
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.tools.outgoing_data import holds_secret
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome

MAX_FILES = 10


def _secret_inside(context: ToolContext, shown: str, data: bytes) -> list[Effect]:
    """What is read into the conversation is redacted, but a file goes as it is."""
    is_secret = holds_secret(context, data.decode(errors="replace"))
    return [Effect("secret", shown, tr("It holds a secret, and goes to a chat."))] if is_secret else []


class SendMessage(Tool, frozen=True):
    """Send text, and files if any, to a conversation or chat named by its id or title. Use your own conversation's
    id to hand the user a file."""

    name: ClassVar = "send_message"
    conversation: str
    text: str
    files: tuple[str, ...] = ()

    def summary(self) -> str:
        return f"{self.conversation}: {self.text}"

    def propose(self, context: ToolContext) -> Action:
        recipient = context.messenger.recipient(self.conversation)
        if not self.text.strip() and not self.files:
            raise YologateError(tr("The message is empty."))
        name = f"{recipient.title} ({recipient.id})" if recipient.title else recipient.id
        # Read now, so that what is sent is what the user was asked about.
        contents, listed, effects = self._read(context)

        async def send() -> ToolOutcome:
            context.messenger.deliver(context.conversation, recipient.id, self.text, contents)
            return ToolOutcome(f"Sent to {name}.")

        if recipient.id != context.conversation or recipient.id in context.messenger.aside:
            reason = tr("It writes to another conversation.")
            effects.insert(0, Effect("message", name, reason, text=self.text, fields=tuple(listed)))
            if holds_secret(context, self.text):
                effects.append(Effect("secret", name, tr("The message holds a secret.")))
        return Action(send, effects)

    def _read(self, context: ToolContext) -> tuple[dict[str, bytes], list[tuple[str, str]], list[Effect]]:
        if len(self.files) > MAX_FILES:
            raise YologateError(tr("A message can have at most {limit} files.", limit=MAX_FILES))
        contents: dict[str, bytes] = {}
        listed, effects = [], []
        for path in dict.fromkeys(map(context.resolve, self.files)):
            shown = context.workspace.show(path)
            if not context.view.is_file(path):
                raise YologateError(tr("{path} is not a file.", path=shown))
            if path.name in contents:
                raise YologateError(tr("Two of the files are called {name}. Send them one by one.", name=path.name))
            with context.view.real(path).open("rb") as file:
                contents[path.name] = data = file.read(MAX_ATTACHMENT + 1)
            if sum(map(len, contents.values())) > MAX_ATTACHMENT:
                raise YologateError(tr("The files are larger than {limit} MB together.", limit=MAX_ATTACHMENT // 10**6))
            listed.append((shown, f"{size_text(len(data))}, SHA-256 {hashlib.sha256(data).hexdigest()[:16]}"))
            effects += context.reading(path) or _secret_inside(context, shown, data)
        return contents, listed, effects
