"""Tells a damaged SQLite file from one that is only full, locked or read-only."""

import sqlite3

import msgspec

# What SQLite, which keeps no checksums, says of bytes that have changed in a text or in the schema.
_SIGNS = ("Could not decode", "no such table", "no such column", "no such index", "has no column", "file format")


def is_damage(error: Exception) -> bool:
    if isinstance(error, msgspec.DecodeError | UnicodeDecodeError):
        return True
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return True
    return isinstance(error, sqlite3.OperationalError) and any(sign in str(error) for sign in _SIGNS)
