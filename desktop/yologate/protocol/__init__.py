"""Commands, events and effects, as plain typed data."""
