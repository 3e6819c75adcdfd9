"""The event loop that takes commands from the front ends, and wires the core and the features together."""
