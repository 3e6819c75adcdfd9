"""Which MCP servers and tools the user has trusted, each by a digest of what they were shown."""

from collections.abc import Mapping

from yologate.store.database import Database

# In place of a tool's name: the server's configuration.
CONFIGURATION = ""


class TrustStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def digests(self, server: str) -> dict[str, str]:
        return dict(self._database.run("SELECT tool, digest FROM mcp_trust WHERE server = ?", server))

    def replace(self, server: str, digests: Mapping[str, str]) -> None:
        with self._database.durable_transaction():
            self._database.run("DELETE FROM mcp_trust WHERE server = ?", server)
            for tool, digest in digests.items():
                self._database.run("INSERT INTO mcp_trust VALUES (?, ?, ?)", server, tool, digest)
