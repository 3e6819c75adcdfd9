"""The database tables of delegated sessions and of command tickets."""

from yologate.protocol.feature import Tables

_VERSION_2 = """
-- Each agent's own session for a conversation, which a follow-up resumes.
CREATE TABLE delegations (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session TEXT NOT NULL,
    PRIMARY KEY (conversation, agent, workspace)
) WITHOUT ROWID;

-- A guarded agent's shell commands, between its hook and their one run.
CREATE TABLE tickets (
    id TEXT PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn TEXT NOT NULL,
    command TEXT NOT NULL,
    folder TEXT NOT NULL,
    seconds REAL NOT NULL,
    background INTEGER NOT NULL,
    moves INTEGER NOT NULL,
    expires REAL NOT NULL
);
"""

TABLES = Tables({2: _VERSION_2})
