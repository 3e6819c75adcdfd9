"""Hands a task to Claude Code or Codex, over the Agent Client Protocol and behind our own hook."""
