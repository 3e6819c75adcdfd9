"""Answers an SQL query about a table, with SQLite in memory."""
