"""The desktop on Linux: X11 for windows, pointer and keys, and AT-SPI for controls."""
