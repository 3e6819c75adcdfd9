"""Runs a command in place, beside a copy from which its changes can be taken back."""
