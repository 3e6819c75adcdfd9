"""The global hotkey, which only ever goes to safe mode. Imports no Qt."""
