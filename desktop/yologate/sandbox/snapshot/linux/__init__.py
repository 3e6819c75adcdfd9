"""Walls from Landlock and seccomp alone, for Linux without user namespaces."""
