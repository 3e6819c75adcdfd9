"""dingtalk-stream: listens, and answers the first message with a text, a card and an upload."""

from tests.support.channels.sdks.child import JOB, report  # isort: split

import asyncio
import os
from types import SimpleNamespace

os.environ["DINGTALK_OPENAPI_ENDPOINT"] = JOB["url"]

import dingtalk_stream as sdk
import requests


def _post_here(url, **options):
    """The SDK's address for uploads is fixed."""
    return requests.post(url.replace("https://oapi.dingtalk.com", JOB["url"]), **options)


sdk.stream.requests = SimpleNamespace(post=_post_here)


class Client(sdk.DingTalkStreamClient):
    def get_host_ip(self):
        """The SDK's own opens a socket towards a public address."""
        return "127.0.0.1"


class Messages(sdk.ChatbotHandler):
    async def process(self, callback):
        message = sdk.ChatbotMessage.from_dict(callback.data)
        if message.message_type == "file":
            text = requests.get(self.get_image_download_url(callback.data["content"]["downloadCode"])).text
        else:
            text = message.text.content
            self.send(message)
        sender, chat = f"{message.sender_corp_id}:{message.sender_staff_id}", f"user:{message.sender_staff_id}"
        report(text=text, sender=sender, chat=chat, sent_at=message.create_at / 1000)
        return sdk.AckMessage.STATUS_OK, None

    def send(self, message):
        self.reply_text(JOB["text"], message)
        card = sdk.MarkdownButtonCardInstance(self.dingtalk_client, message)
        card.set_title_and_logo(JOB["title"], "")
        card.button_list = JOB["buttons"]
        data = card._get_card_data(JOB["markdown"], "")
        card.card_instance_id = card.create_and_deliver_card(card.card_template_id, data, support_forward=False)
        card.update(JOB["markdown"], [], "Allowed")
        self.dingtalk_client.upload_to_dingtalk(b"%PDF", "file", "报告.pdf", "application/pdf")
        self.dingtalk_client.upload_to_dingtalk(bytes.fromhex(JOB["png"]), "image", "chart.png")


class Clicks(sdk.CallbackHandler):
    async def process(self, callback):
        click = sdk.CardCallbackMessage.from_dict(callback.data)
        card, (button,) = click.card_instance_id, click.content["cardPrivateData"]["actionIds"]
        report(key=card, button=button, sender=f"{click.corp_id}:{click.user_id}", message=card)
        return sdk.AckMessage.STATUS_OK, {}


client = Client(sdk.Credential(JOB["app_id"], JOB["secret"]))
client.register_callback_handler(sdk.ChatbotMessage.TOPIC, Messages())
client.register_callback_handler(sdk.CallbackHandler.TOPIC_CARD_CALLBACK, Clicks())
report(sent=True)
asyncio.run(client.start())
