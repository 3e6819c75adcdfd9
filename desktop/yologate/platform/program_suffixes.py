"""What the system may add to a name when it looks for a program."""

import os

PROGRAM_SUFFIXES = ("", ".exe", ".cmd", ".bat") if os.name == "nt" else ("",)
