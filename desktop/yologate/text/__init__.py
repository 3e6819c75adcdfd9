"""Translation and formatting of text for people to read."""
