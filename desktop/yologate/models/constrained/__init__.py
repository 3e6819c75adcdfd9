"""Drives a model that has no tool calls of its own. Such models are small, so each step is cut into easy questions."""
