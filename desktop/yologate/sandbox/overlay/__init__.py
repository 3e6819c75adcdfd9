"""The overlay backend: a command runs on a copy-on-write view of the workspace, inside bubblewrap."""
