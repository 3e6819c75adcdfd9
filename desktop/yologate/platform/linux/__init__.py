"""Linux system calls that Python does not wrap."""
