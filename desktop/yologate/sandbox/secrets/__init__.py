"""Keeps secrets from a command: it reads decoys, and what it did with them is found out afterwards."""
