"""Reads consent from the words that the owner types."""
