"""SQLite: conversations, their history and the log, and a module for each other thing that is kept."""
