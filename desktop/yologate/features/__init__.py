"""Optional capabilities. Each folder owns its tools, commands, tables and settings, and is listed in `registry`."""
