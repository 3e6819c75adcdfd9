-- The agent that takes a conversation's messages in place of the assistant.
CREATE TABLE addressees (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL
) WITHOUT ROWID;
