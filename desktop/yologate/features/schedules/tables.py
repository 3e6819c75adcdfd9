"""The schedules' table in the database."""

from yologate.protocol.feature import Tables

_VERSION_2 = """
-- Each schedule runs in a conversation of its own, whose mode is the schedule's.
CREATE TABLE schedules (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    task TEXT NOT NULL,
    -- As the user or the model put it, and as it was read: cron lines, an interval or one moment.
    words TEXT NOT NULL,
    timing TEXT NOT NULL,
    -- Empty to follow this computer's.
    zone TEXT NOT NULL,
    paused INTEGER NOT NULL,
    -- Every moment up to this one has been served.
    served REAL NOT NULL,
    last_run REAL
);
"""

TABLES = Tables({2: _VERSION_2}, salvaged={"schedules": "UPDATE schedules SET paused = 1"})
