"""Containment, change sets, commit and undo."""
