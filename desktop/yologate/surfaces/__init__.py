"""Ways in other than the windows: the command line and the control socket."""
