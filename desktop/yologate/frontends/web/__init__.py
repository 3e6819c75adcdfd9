"""The web chat: a page on loopback that sends the runtime's commands and draws its events."""
