"""The database table of what has been imported."""

from yologate.protocol.feature import Tables

_VERSION_2 = """
-- Each conversation that came from CliGate, by its id there. The row outlives the conversation, so that one
-- that the user removed does not come back with the next import.
CREATE TABLE imported_conversations (
    source TEXT PRIMARY KEY,
    conversation TEXT REFERENCES conversations ON DELETE SET NULL
) WITHOUT ROWID;
CREATE INDEX imported_by_conversation ON imported_conversations (conversation);

-- A digest of what tells each imported message from the others.
CREATE TABLE imported_messages (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (conversation, key)
) WITHOUT ROWID;
"""

TABLES = Tables({2: _VERSION_2})
