"""Each tool says what it would do, then does it."""
