"""The wire format of each model API."""
