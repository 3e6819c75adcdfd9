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
