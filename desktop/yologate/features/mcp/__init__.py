"""MCP servers: their configuration, their connections, and how far the user trusts them."""
