"""Runs a shell command contained, and finds out what it changed."""
