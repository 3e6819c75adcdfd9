"""lark-channel-sdk: sends a text, a card, a file and a picture, then listens."""

from tests.support.channels.sdks.child import JOB, report  # isort: split

import asyncio
import json
import threading

import lark_channel
from lark_channel.api.im.v1.model.get_message_resource_request import GetMessageResourceRequest
from lark_channel.channel.driver import LarkClientDriver
from lark_channel.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse
from lark_channel.event.dispatcher_handler import EventDispatcherHandler
from lark_channel.ws import Client

client = lark_channel.Client.builder().app_id(JOB["app_id"]).app_secret(JOB["secret"]).domain(JOB["url"]).build()


async def send():
    driver = LarkClientDriver(client)

    async def post(kind, content):
        return await driver.create_message(
            receive_id_type="chat_id", receive_id=JOB["chat"], msg_type=kind, content=json.dumps(content), uuid=kind
        )

    await post("text", {"text": JOB["text"]})
    card = await post("interactive", JOB["card"])
    await driver.patch_message(message_id=card["data"]["message_id"], content=json.dumps(JOB["closed"]))
    await post("file", (await driver.upload_file(data=b"%PDF", file_name="报告.pdf"))["data"])
    await post("image", (await driver.upload_image(data=bytes.fromhex(JOB["png"]), file_name="chart.png"))["data"])


def on_message(data):
    message, content = data.event.message, json.loads(data.event.message.content)
    if key := content.get("file_key"):
        request = GetMessageResourceRequest.builder().message_id(message.message_id).file_key(key).type("file").build()
        text = client.im.v1.message_resource.get(request).file.read().decode()
    else:
        text = content["text"]
    sender, sent_at = data.event.sender.sender_id.open_id, int(message.create_time) / 1000
    report(text=text, sender=sender, chat=message.chat_id, sent_at=sent_at)


def on_click(data):
    key, button = data.event.action.value["press"].split(".")
    report(key=key, button=button, sender=data.event.operator.open_id, message=data.event.context.open_message_id)
    return P2CardActionTriggerResponse({"toast": {"type": "info", "content": "Noted"}})


# On a thread, since the socket client keeps this one's event loop for itself.
sending = threading.Thread(target=lambda: asyncio.run(send()))
sending.start()
sending.join()
handler = EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(on_message)
handler = handler.register_p2_card_action_trigger(on_click).build()
report(sent=True)
Client(JOB["app_id"], JOB["secret"], event_handler=handler, domain=JOB["url"]).start()
