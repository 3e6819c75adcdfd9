"""The chat window, with its set-up, settings, timeline and log pages."""
