"""Errors whose text is written for the person, or the model, that caused them."""


class YologateError(Exception):
    """Something went wrong in a way that the message explains. Shown as it is, never as a traceback."""
