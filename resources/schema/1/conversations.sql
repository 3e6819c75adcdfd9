CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    workspace TEXT NOT NULL,
    "assistantCore.autoApproveTools" INTEGER NOT NULL DEFAULT 0,
    -- Stays set after yolo has ended, until the surfaces have been told.
    yolo_since REAL,
    yolo_until REAL,
    yolo_for_task INTEGER NOT NULL DEFAULT 0,
    -- Made for `exec` or the demo, and removed at the next start.
    transient INTEGER NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL
);
CREATE INDEX conversations_by_time ON conversations (updated);
CREATE INDEX conversations_in_yolo ON conversations (yolo_since) WHERE yolo_since IS NOT NULL;
CREATE INDEX transient_conversations ON conversations (id) WHERE transient;

-- What the model is sent.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
CREATE INDEX messages_by_conversation ON messages (conversation);

-- Messages that wait for the model's next step.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
CREATE INDEX inbox_by_conversation ON inbox (conversation);

-- What the user is shown.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
CREATE INDEX events_by_conversation ON events (conversation);

-- Tool calls that have no result yet.
CREATE TABLE calls (
    id TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    model_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    summary TEXT NOT NULL,
    running INTEGER NOT NULL DEFAULT 0
);

-- What the gate remembers about a conversation.
CREATE TABLE facts (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (conversation, kind, value)
) WITHOUT ROWID;

CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    saved_question INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX log_by_conversation ON log (conversation);
CREATE INDEX saved_questions ON log (conversation) WHERE saved_question;

-- Counts the presses of the hotkey. A yes given before one does not hold after it.
CREATE TABLE all_safe (presses INTEGER NOT NULL);
INSERT INTO all_safe VALUES (0);
