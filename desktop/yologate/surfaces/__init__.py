"""Ways in other than the windows: the command line, the control socket, the web chat, channels and hooks."""
