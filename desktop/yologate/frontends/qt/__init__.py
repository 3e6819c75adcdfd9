"""The tray, the confirmation dialog and the window."""
