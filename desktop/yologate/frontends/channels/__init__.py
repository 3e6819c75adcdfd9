"""Chat apps as front ends. Each has a folder of its own."""
