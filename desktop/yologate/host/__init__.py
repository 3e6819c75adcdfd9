"""This computer: folders, settings, keyring, processes."""
