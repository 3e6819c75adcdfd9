"""`yologate import cligate`."""
