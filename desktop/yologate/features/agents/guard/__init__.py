"""Puts the calls of a coding agent that runs beside Yologate through the door."""
