"""What the three platforms have in common below `platform.py`."""
