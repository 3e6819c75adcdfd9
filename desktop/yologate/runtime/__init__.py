"""Conversations, the turn loop and the one door through which tools run."""
