"""Reads Telegram's updates."""

from msgspec import Struct, field

from yologate.frontends.channels.adapter import UNKNOWN_MESSAGE, Attachment, ChatMessage
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.markup import as_block, as_code, as_link, as_quotation, as_struck
from yologate.frontends.channels.transport.payloads import Moment
from yologate.text.formatting import paragraphs

# Telegram takes these marks out of the text.
_MARKS = {
    "blockquote": as_quotation,
    "expandable_blockquote": as_quotation,
    "pre": as_block,
    "code": as_code,
    "strikethrough": as_struck,
}


class Named(Struct):
    """A user or a chat."""

    id: int
    type: str = ""
    is_bot: bool = False
    title: str = ""
    first_name: str = ""
    last_name: str = ""
    username: str = ""

    @property
    def name(self) -> str:
        return self.title or f"{self.first_name} {self.last_name}".strip()


class Entity(Struct):
    type: str
    offset: int
    length: int
    url: str = ""


class TelegramFile(Struct):
    file_id: str
    file_name: str = ""
    file_size: int | None = None


class InlineButton(Struct):
    text: str
    callback_data: str = ""


class InlineKeyboard(Struct):
    inline_keyboard: list[list[InlineButton]] = []


class Quote(Struct):
    text: str = ""


class TelegramMessage(Struct):
    message_id: int
    chat: Named
    date: Moment = 0
    sender: Named | None = field(name="from", default=None)
    message_thread_id: int = 0
    is_topic_message: bool = False
    text: str = ""
    caption: str = ""
    entities: list[Entity] = []
    caption_entities: list[Entity] = []
    reply_to_message: "TelegramMessage | None" = None
    # A reply to a message in another chat or topic.
    external_reply: object = None
    quote: Quote | None = None
    reply_markup: InlineKeyboard | None = None
    forward_origin: object = None
    via_bot: object = None
    sender_chat: object = None
    photo: list[TelegramFile] = []
    document: TelegramFile | None = None
    audio: TelegramFile | None = None
    video: TelegramFile | None = None
    voice: TelegramFile | None = None
    video_note: TelegramFile | None = None
    sticker: object = None
    location: object = None
    contact: object = None
    poll: object = None

    @property
    def place(self) -> str:
        """Each topic of a forum is a chat of its own."""
        return f"{self.chat.id}/{self.message_thread_id}" if self.is_topic_message else str(self.chat.id)


class CallbackQuery(Struct):
    id: str
    sender: Named = field(name="from")
    data: str = ""
    message: TelegramMessage | None = None


class Update(Struct):
    message: TelegramMessage | None = None
    callback_query: CallbackQuery | None = None


def _attachments(post: TelegramMessage) -> tuple[Attachment, ...]:
    photo = post.photo[-1] if post.photo else None
    files = {
        "file": post.document,
        "photo.jpg": photo,
        "audio.mp3": post.audio,
        "video.mp4": post.video or post.video_note,
        "voice.ogg": post.voice,
    }
    return tuple(
        Attachment(file.file_name or name, file.file_id, file is photo, file.file_size)
        for name, file in files.items()
        if file
    )


def _words(post: TelegramMessage, bot: Named) -> tuple[str, bool]:
    """The text with its marks put back and the bot's name taken out, and whether it calls on the bot."""
    units = (post.text or post.caption).encode("utf-16-le")
    handle = f"@{bot.username}".lower()

    def cut(start: int, end: int) -> str:
        return units[2 * start : 2 * end].decode("utf-16-le", errors="replace")

    entities = post.entities or post.caption_entities
    marks = [entity for entity in entities if entity.type in _MARKS]
    pieces, position, calls = [], 0, False
    for entity in sorted(entities, key=lambda entity: (entity.offset, entity.type not in _MARKS, -entity.length)):
        start, end = max(entity.offset, position), entity.offset + entity.length
        if start >= end:
            continue
        piece = cut(start, end)
        command, at, name = piece.partition("@")
        if entity.type in _MARKS:
            piece = _MARKS[entity.type](piece)
        elif any(start < mark.offset + mark.length and mark.offset < end for mark in marks):
            continue
        elif entity.type == "text_link":
            piece = as_link(piece, entity.url)
        elif entity.type in ("mention", "bot_command") and (at + name).lower() == handle:
            piece, calls = command, True
        else:
            calls = calls or (entity.type == "bot_command" and start == 0 and not at)
            continue
        pieces += [cut(position, start), piece]
        position = end
    return "".join([*pieces, cut(position, len(units))]).strip(), calls


def read_message(post: TelegramMessage, bot: Named) -> ChatMessage | None:
    """None for a notice such as "joined the group"."""
    words, calls = _words(post, bot)
    attachments = _attachments(post)
    is_unreadable = any(kind is not None for kind in (post.sticker, post.location, post.contact, post.poll))
    if not (words or calls or attachments or is_unreadable):
        return None
    # In a forum, every message counts as a reply to the one that opened its topic.
    replied = post.reply_to_message
    if replied and post.is_topic_message and replied.message_id == post.message_thread_id:
        replied = None
    cited = post.quote.text if post.quote else (replied.text or replied.caption) if replied else ""
    answers_bot = bool(replied and replied.sender and replied.sender.id == bot.id)
    if replied and not answers_bot:
        attachments += _attachments(replied)
    is_own = post.forward_origin is None and post.via_bot is None
    person = post.sender if post.sender and not post.sender.is_bot and post.sender_chat is None else None
    direct = post.chat.type == "private"
    return ChatMessage(
        id=f"{bot.id}:{post.chat.id}:{post.message_id}",
        chat=post.place,
        direct=direct,
        sender=str(person.id) if person else "",
        sender_name=person.name if person else "",
        sent_at=post.date,
        typed=words if is_own else "",
        quoted=paragraphs(cited, "" if is_own else words),
        attachments=attachments,
        addressed=direct or answers_bot or (calls and is_own),
        unreadable=errors.unreadable_kind() if is_unreadable else "",
        replies_to=str(replied.message_id) if replied else "" if post.external_reply is None else UNKNOWN_MESSAGE,
    )
