"""Tasks that run at set times."""
