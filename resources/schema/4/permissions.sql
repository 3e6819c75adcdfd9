-- What the user has allowed in a project from now on.
CREATE TABLE permissions (
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    since REAL NOT NULL,
    PRIMARY KEY (project, kind, target)
);
