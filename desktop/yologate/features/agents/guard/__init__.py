"""Takes the tool calls of a coding agent through the approval pipeline, by way of its hooks."""
