"""Model providers, a folder for each, listed in `registry`."""
