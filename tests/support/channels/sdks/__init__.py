"""Each vendor's own SDK as a bot, to be run in a child process against a loopback server."""
