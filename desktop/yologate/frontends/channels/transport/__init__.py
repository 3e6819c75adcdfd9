"""What the adapters have in common: HTTP, tokens, JSON and errors."""
