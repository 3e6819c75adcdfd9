"""The backend for Linux without user namespaces: a command runs in place under Landlock and seccomp."""
