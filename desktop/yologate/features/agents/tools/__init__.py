"""Counterparts of agents' own tools, which do nothing but state the effects of a call."""
