"""Replaces text in Word and PowerPoint files, in the XML itself, so that all else stays as it is."""
