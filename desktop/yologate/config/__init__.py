"""The settings file, API keys, and what the user's other tools are set to."""
