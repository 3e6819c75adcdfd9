"""Programs whose effects take more than a table of options to tell."""
