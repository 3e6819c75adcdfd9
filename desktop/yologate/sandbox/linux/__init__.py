"""Seccomp filtering, which the overlay and Landlock backends share."""
