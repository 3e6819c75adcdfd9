"""The database table of trusted MCP servers and tools."""

from yologate.protocol.feature import Tables

_VERSION_2 = """
-- What the user trusted. The row with an empty tool is for the server's configuration.
CREATE TABLE mcp_trust (
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (server, tool)
) WITHOUT ROWID;
"""

TABLES = Tables({2: _VERSION_2})
