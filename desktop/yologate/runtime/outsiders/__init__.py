"""Programs that run outside containment and talk to us: MCP servers and coding agents."""
