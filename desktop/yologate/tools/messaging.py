"""The tool that writes to another conversation."""

from typing import ClassVar

from yologate.host.language import tr
from yologate.protocol.effects import Effect
from yologate.tools.tool import Action, Outcome, Scene, Tool


class SendMessage(Tool, frozen=True):
    """Send text to another conversation, named by its id or title."""

    name: ClassVar = "send_message"
    conversation: str
    text: str

    def summary(self) -> str:
        return f"{self.conversation}: {self.text}"

    def propose(self, scene: Scene) -> Action:
        recipient = scene.post.recipient(self.conversation)
        name = f"{recipient.title} ({recipient.id})" if recipient.title else recipient.id

        async def send() -> Outcome:
            scene.post.deliver(scene.conversation, recipient.id, self.text, {})
            return Outcome(f"Sent to {name}.")

        if recipient.id == scene.conversation:
            return Action(send)
        return Action(send, [Effect("message", name, tr("It writes to another conversation."), text=self.text)])
