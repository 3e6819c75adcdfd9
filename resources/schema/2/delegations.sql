-- Each agent's own session for a conversation, which a follow-up resumes.
CREATE TABLE delegations (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session TEXT NOT NULL,
    PRIMARY KEY (conversation, agent, workspace)
) WITHOUT ROWID;

-- The agent that takes a conversation's messages in place of the assistant.
CREATE TABLE addressees (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL
) WITHOUT ROWID;
