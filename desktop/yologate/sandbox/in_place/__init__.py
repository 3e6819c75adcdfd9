"""Runs a command on the real files. Landlock lets it change none: we keep each original, and then make its call."""
