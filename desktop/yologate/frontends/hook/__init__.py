"""The two processes that a guarded agent starts for each call: its hook, and the command that stands in for its own."""
