"""A workspace folder: changes to its files, its secrets and its git repository."""
