-- Requests that wait for the user, with what it takes to make their calls again.
CREATE TABLE parked (
    id TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    expires REAL NOT NULL,
    -- It has a yes, and waits for its turn to run. The row goes before it does.
    is_allowed INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
);
CREATE INDEX parked_by_conversation ON parked (conversation);
