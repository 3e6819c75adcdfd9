-- The saved model and the effort that were chosen for a conversation. Empty for the default.
CREATE TABLE model_choices (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    label TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT ''
);

-- A conversation's latest `usage` event, which holds its totals.
CREATE TABLE usage (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
