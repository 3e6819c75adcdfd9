"""The chat window, with its set-up, settings, schedules, timeline and log pages."""
