"""Windows, controls and input on each system."""
