"""SQLite: conversations, messages, calls and the log."""
