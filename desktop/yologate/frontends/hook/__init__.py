"""The two processes that a guarded agent starts for each call: its hook, and the wrapper around its shell command."""
