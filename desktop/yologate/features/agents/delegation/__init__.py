"""Hands a task to a coding agent, over the Agent Client Protocol and behind our own hook."""
