"""The chat channels' tables in the database."""

from yologate.protocol.feature import Tables

_VERSION_2 = """
CREATE TABLE channel_owners (
    channel TEXT PRIMARY KEY,
    -- The bot that was paired. People's ids mean nothing to another bot.
    bot TEXT NOT NULL,
    sender TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The owner's direct chat.
    chat TEXT NOT NULL,
    -- The number of the latest request, by which a typed answer can name it.
    asked INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE channel_chats (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    is_group INTEGER NOT NULL,
    -- The owner last spoke in this conversation from another front end.
    is_aside INTEGER NOT NULL DEFAULT 0,
    -- A turn that the chat waits for is running.
    is_working INTEGER NOT NULL DEFAULT 0,
    -- The mode that the chat last heard of.
    is_yolo INTEGER NOT NULL DEFAULT 0,
    -- The last of the conversation's events to have been considered for the chat.
    seq INTEGER NOT NULL DEFAULT 0,
    -- The direct chat of someone whom the owner invited. It counts as a group in which the owner never speaks.
    is_guest INTEGER NOT NULL DEFAULT 0,
    UNIQUE (channel, chat)
);

-- What has arrived. The body goes once the runtime has it; the id stays, to know a redelivery.
CREATE TABLE channel_inbox (
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    id TEXT NOT NULL,
    received REAL NOT NULL,
    body TEXT,
    UNIQUE (channel, id)
);
CREATE INDEX channel_inbox_by_time ON channel_inbox (received);
CREATE INDEX channel_inbox_waiting ON channel_inbox (channel) WHERE body IS NOT NULL;

CREATE TABLE channel_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    -- Lets the platform know a second try.
    key TEXT NOT NULL,
    -- How many parts of a long text have gone.
    parts_sent INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
);
CREATE INDEX channel_outbox_by_chat ON channel_outbox (channel, chat);

-- The questions that look open in a chat.
CREATE TABLE channel_cards (
    key TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    -- Empty where it was sent as plain text.
    message TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL
);
"""

_VERSION_4 = """
-- The numbers and cards that stand for parked requests, and so stay open across a restart.
CREATE TABLE channel_parked (
    key TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    body TEXT NOT NULL
);
"""

TABLES = Tables({2: _VERSION_2, 4: _VERSION_4})
