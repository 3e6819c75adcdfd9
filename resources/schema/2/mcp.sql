-- What the user trusted. The row with an empty tool is for the server's configuration.
CREATE TABLE mcp_trust (
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (server, tool)
) WITHOUT ROWID;
