"""Linux's own walls and senses, for both backends: Landlock, seccomp and inotify."""
