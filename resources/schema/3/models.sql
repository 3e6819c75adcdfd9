-- The saved model and the effort that were chosen for a conversation. Empty for the default.
CREATE TABLE model_choices (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    label TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT ''
);
CREATE INDEX chosen_models ON model_choices (label);

-- A conversation's latest `usage` event, which holds its totals.
CREATE TABLE usage (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);

-- What /retry takes up again: the latest task, the agent that got it if one did, and whether it goes there again.
CREATE TABLE latest_tasks (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    task TEXT NOT NULL,
    agent TEXT NOT NULL,
    same_agent INTEGER NOT NULL
);
