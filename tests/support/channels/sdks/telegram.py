"""python-telegram-bot: sends a text, a card, a file and a picture, then polls."""

from tests.support.channels.sdks.child import JOB, report  # isort: split

import asyncio

import telegram as sdk


async def send(bot):
    plain = {"chat_id": JOB["chat"], "link_preview_options": sdk.LinkPreviewOptions(is_disabled=True)}
    # Counted in code points here, and converted by the SDK.
    command = sdk.MessageEntity("code", JOB["text"].index("/safe"), len("/safe"))
    entities = sdk.MessageEntity.adjust_message_entities_to_utf_16(JOB["text"], [command])
    await bot.send_message(text=JOB["text"], entities=entities, **plain)
    keys = [sdk.InlineKeyboardButton(key["text"], callback_data=f"{JOB['key']}:{key['id']}") for key in JOB["buttons"]]
    text = f"{JOB['title']}\n\n{JOB['markdown']}"
    card = await bot.send_message(text=text, reply_markup=sdk.InlineKeyboardMarkup([keys]), **plain)
    await bot.edit_message_text(f"{text}\n\nAllowed", message_id=card.message_id, **plain)
    await bot.send_document(JOB["chat"], b"%PDF", filename="报告.pdf")
    await bot.send_photo(JOB["chat"], bytes.fromhex(JOB["png"]), filename="chart.png")


async def take(update):
    if query := update.callback_query:
        key, button = query.data.split(":")
        report(key=key, button=button, sender=str(query.from_user.id), message=str(query.message.message_id))
        await query.answer("Noted")
        return
    message = update.message
    text = message.text or (await (await message.document.get_file()).download_as_bytearray()).decode()
    report(text=text, sender=str(message.from_user.id), chat=str(message.chat_id), sent_at=message.date.timestamp())


async def main():
    async with sdk.Bot(JOB["secret"], f"{JOB['url']}/bot", f"{JOB['url']}/file/bot") as bot:
        await send(bot)
        report(sent=True)
        offset = None
        while True:
            for update in await bot.get_updates(offset, timeout=45, allowed_updates=["message", "callback_query"]):
                await take(update)
                offset = update.update_id + 1


asyncio.run(main())
