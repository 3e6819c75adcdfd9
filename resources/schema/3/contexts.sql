-- What the model is sent in place of a conversation's messages up to `last`, once it has been compacted.
CREATE TABLE compacted (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    last INTEGER NOT NULL,
    body TEXT NOT NULL
);
