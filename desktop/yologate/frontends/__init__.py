"""The ways in: Qt, the command line, the web chat, chat apps, the control socket and agents' hooks."""
